#include "state/store.h"

#include <boost/crc.hpp>

#include "common/text.h"
#include "proto/heddle/store.pb.h"

namespace heddle::state {
namespace {

constexpr size_t kChecksumSize = 8;

std::string Checksum(std::string_view bytes) {
  boost::crc_32_type crc;
  crc.process_bytes(bytes.data(), bytes.size());
  return fmt::format("{:08x}", crc.checksum());
}

}  // namespace

void ApplyTo(Records& records, const Changes& changes) {
  for (const auto& [key, value] : changes) {
    if (value) {
      records[key] = *value;
    } else {
      records.erase(key);
    }
  }
}

Records WithPrefix(const Records& records, std::string_view prefix) {
  Records found;
  for (auto entry = records.lower_bound(std::string(prefix));
       entry != records.end() && entry->first.starts_with(prefix); ++entry) {
    found.insert(found.end(), *entry);
  }
  return found;
}

Result<> MemoryStore::Commit(const Changes& changes) {
  ApplyTo(records_, changes);
  return {};
}

Result<Records> MemoryStore::Read(std::string_view prefix) { return WithPrefix(records_, prefix); }

std::string EncodeChanges(const Changes& changes) {
  stored::Changes message;
  for (const auto& [key, value] : changes) {
    wire::BytesPair& record = *message.add_records();
    record.set_key(key);
    if (value) record.set_value(*value);
  }
  return Seal(message.SerializeAsString());
}

Result<Changes> DecodeChanges(std::string_view bytes) {
  HEDDLE_ASSIGN(const std::string_view content, Unseal(bytes));
  stored::Changes message;
  if (!message.ParseFromArray(content.data(), static_cast<int>(content.size())))
    return Invalid("it cannot be parsed");
  Changes changes;
  for (wire::BytesPair& record : *message.mutable_records()) {
    changes[record.key()] =
        record.has_value() ? std::optional(std::move(*record.mutable_value())) : std::nullopt;
  }
  return changes;
}

Result<> CheckFormat(Store& store, std::string_view owner, int version) {
  const std::string key = "format";
  const std::string format = fmt::format("{} {}", owner, version);
  HEDDLE_ASSIGN(Records found, store.Read(key));
  if (found.contains(key)) {
    if (found[key] == format) return {};
    return Invalid("its format is '{}', but this release reads '{}'", Printable(found[key]),
                   format);
  }
  HEDDLE_ASSIGN(found, store.Read(""));
  if (!found.empty()) return Invalid("it holds records that Heddle did not write");
  return store.Commit({{key, format}});
}

std::string Seal(std::string_view bytes) { return Checksum(bytes).append(bytes); }

Result<std::string_view> Unseal(std::string_view record) {
  const std::string_view bytes = record.substr(std::min(kChecksumSize, record.size()));
  if (!record.starts_with(Checksum(bytes))) return Invalid("its checksum is wrong");
  return bytes;
}

}  // namespace heddle::state
