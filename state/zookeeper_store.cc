// A commit can be larger than ZooKeeper's largest request, and must still be atomic. So the store
// is a log: PATH/log/ENTRY-PART-KIND. An entry counts once its last part is there, whose kind says
// whether it holds changes or the whole store. Every write checks the version of PATH/fence.

#include "state/zookeeper_store.h"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <map>
#include <string_view>
#include <utility>
#include <vector>

namespace heddle::state {
namespace {

using ZkKind = ZooKeeper::Operation::Kind;

constexpr size_t kLeastLogBytes = size_t{1} << 20;
constexpr size_t kMostEntries = 500;
constexpr size_t kDeletesPerCall = 20;
constexpr int kReadTries = 10;
constexpr size_t kEntryDigits = 16;

struct Log {
  Records records;
  uint64_t last_entry = 0;
  std::vector<std::string> kept;
  std::vector<std::string> stale;
};

Result<Log> ReadLog(ZooKeeper& zookeeper, const std::string& folder) {
  HEDDLE_ASSIGN(const std::vector<std::string> names, zookeeper.Children(folder));
  std::map<uint64_t, std::vector<std::string>> entries;
  uint64_t first = 1;
  for (const std::string& name : names) {
    const uint64_t entry = std::strtoull(name.substr(0, kEntryDigits).c_str(), nullptr, 10);
    entries[entry].push_back(name);
    if (name.ends_with("-whole")) first = entry;
  }
  Log log{.records = {}, .last_entry = first - 1, .kept = {}, .stale = {}};
  for (const auto& [entry, parts] : entries) {
    const bool counts = entry >= first && !parts.back().ends_with("-more");
    std::ranges::copy(parts, std::back_inserter(counts ? log.kept : log.stale));
    if (!counts) continue;
    if (entry != ++log.last_entry)
      return Invalid("entry {} of {} is missing", log.last_entry, folder);
    std::string bytes;
    for (const std::string& part : parts) {
      HEDDLE_ASSIGN(const ZooKeeper::Node node, zookeeper.Get(fmt::format("{}/{}", folder, part)));
      bytes += node.data;
    }
    HEDDLE_ASSIGN(const Changes changes,
                  DecodeChanges(bytes).In(fmt::format("entry {} of {} is damaged", entry, folder)));
    ApplyTo(log.records, changes);
  }
  return log;
}

class ZooKeeperStore final : public Store {
 public:
  ZooKeeperStore(std::shared_ptr<ZooKeeper> zookeeper, std::string path,
                 std::function<bool()> may_wait)
      : zookeeper_(std::move(zookeeper)), path_(std::move(path)), may_wait_(std::move(may_wait)) {}

  Result<> Open() {
    HEDDLE_TRY(zookeeper_->MakePath(path_ + "/log"));
    HEDDLE_TRY(zookeeper_->MakePath(path_ + "/fence"));
    HEDDLE_ASSIGN(fence_, zookeeper_->Apply({{ZkKind::kSet, path_ + "/fence"}}));
    HEDDLE_ASSIGN(log_, ReadLog(*zookeeper_, path_ + "/log"));
    return Delete(std::exchange(log_.stale, {}));
  }

  Result<> Commit(const Changes& changes) override {
    if (!outcome_) return outcome_;
    ApplyTo(log_.records, changes);
    const bool compacts =
        log_bytes_ > std::max(whole_bytes_, kLeastLogBytes) ||
        log_.kept.size() > kMostEntries + 4 * whole_bytes_ / zookeeper_->max_request();
    outcome_ = compacts ? Compact() : Append(EncodeChanges(changes), "changes");
    return outcome_;
  }

  Result<Records> Read(std::string_view prefix) override {
    HEDDLE_TRY(outcome_);
    return WithPrefix(log_.records, prefix);
  }

 private:
  // Only this store can have done the same before, since the fence is checked first.
  Result<> Write(std::vector<ZooKeeper::Operation> operations, Code if_repeated) {
    operations.insert(operations.begin(), {ZkKind::kCheck, path_ + "/fence", {}, fence_});
    for (bool repeated = false;; repeated = true) {
      const Result<int32_t> done = zookeeper_->Apply(operations);
      if (done || (repeated && done.error().code == if_repeated)) return {};
      if (done.error().code == Code::kStandby)
        return Fail(Code::kStandby, "its session has ended, or another has opened it ({})",
                    done.error().message);
      if (done.error().code != Code::kUnavailable || !may_wait_()) return Failure(done.error());
      zookeeper_->AwaitEvent(10ms);
    }
  }

  Result<> Append(std::string_view bytes, const char* kind) {
    ++log_.last_entry;
    log_bytes_ += bytes.size();
    const size_t step = zookeeper_->max_request() / 2;
    for (size_t start = 0; start < bytes.size(); start += step) {
      const std::string& name = log_.kept.emplace_back(
          fmt::format("{:0{}}-{:08}-{}", log_.last_entry, kEntryDigits, start / step,
                      start + step < bytes.size() ? "more" : kind));
      HEDDLE_TRY(Write(
          {{ZkKind::kCreate, fmt::format("{}/log/{}", path_, name), bytes.substr(start, step)}},
          Code::kInvalid));
    }
    return {};
  }

  Result<> Compact() {
    const std::vector<std::string> old = std::exchange(log_.kept, {});
    const std::string bytes = EncodeChanges({log_.records.begin(), log_.records.end()});
    HEDDLE_TRY(Append(bytes, "whole"));
    whole_bytes_ = bytes.size();
    log_bytes_ = 0;
    return Delete(old);
  }

  Result<> Delete(const std::vector<std::string>& names) {
    std::vector<ZooKeeper::Operation> operations;
    for (const std::string& name : names) {
      operations.push_back({ZkKind::kDelete, fmt::format("{}/log/{}", path_, name)});
      if (operations.size() == kDeletesPerCall || &name == &names.back())
        HEDDLE_TRY(Write(std::exchange(operations, {}), Code::kNotFound));
    }
    return {};
  }

  std::shared_ptr<ZooKeeper> zookeeper_;
  std::string path_;
  std::function<bool()> may_wait_;
  int32_t fence_ = 0;
  Log log_;
  size_t log_bytes_ = 0;
  size_t whole_bytes_ = 0;
  Result<> outcome_;
};

}  // namespace

Result<std::unique_ptr<Store>> OpenZooKeeperStore(std::shared_ptr<ZooKeeper> zookeeper,
                                                  const std::string& path,
                                                  std::function<bool()> may_wait) {
  auto store = std::make_unique<ZooKeeperStore>(std::move(zookeeper), path, std::move(may_wait));
  HEDDLE_TRY(store->Open().In("cannot open the store"));
  return store;
}

// Its owner may compact it meanwhile.
Result<Records> ReadZooKeeperStore(ZooKeeper& zookeeper, const std::string& path) {
  for (int tried = 1;; ++tried) {
    Result<Log> log = ReadLog(zookeeper, path + "/log");
    if (log) return std::move(log->records);
    if (log.error().code != Code::kNotFound || tried == kReadTries) return Failure(log.error());
  }
}

}  // namespace heddle::state
