// The part of Scheduler that keeps the asks.

#include "rm/scheduler/scheduler.h"

namespace heddle::rm {
namespace {

constexpr size_t kMaxPlaceName = 512;

}  // namespace

// A master that was admitted waits for its node to come back, however small the others are.
Result<Resource> Scheduler::SizeFor(const AskKey& key) const {
  const ResourceSettings& resources = settings_.resources;
  if (!key.for_master) return Normalize(key.resource.amounts);
  return resources.sizing.Normalize(key.resource.amounts, resources.sizing.maximum,
                                    resources.types);
}

Result<> Scheduler::SetAsks(Tenant& tenant, std::span<const AskRow> rows) {
  std::set<Resource> sizes;
  const bool many = tenant.account.demands.size() + rows.size() > kMaxSizesPerTenant;
  size_t total_rows = tenant.asks.size() + tenant.place_rows;
  for (const AskRow& row : rows) {
    if (row.count < 0 || row.location.empty() || row.location.size() > kMaxPlaceName) {
      return Fail(Code::kInvalidResourceRequest,
                  "an ask needs a location and a count of 0 or more");
    }
    if (row.count == 0) continue;  // Withdrawing is always allowed.
    HEDDLE_ASSIGN(const Resource size, SizeFor(row.key));
    if (many && !tenant.asks.contains(row.key)) sizes.insert(size);
    if (++total_rows > kMaxRowsPerTenant ||
        tenant.account.demands.size() + sizes.size() > kMaxSizesPerTenant) {
      return Fail(Code::kInvalidResourceRequest,
                  "an application may have at most {} rows of asks, of {} sizes", kMaxRowsPerTenant,
                  kMaxSizesPerTenant);
    }
  }
  for (const AskRow& row : rows) SetAsk(tenant, row);
  return {};
}

void Scheduler::SetAsk(Tenant& tenant, const AskRow& row) {
  if (row.count == 0 && !tenant.asks.contains(row.key)) return;
  const auto [entry, added] = tenant.asks.try_emplace(row.key, tenant, timeline_);
  Ask& ask = entry->second;
  if (added) {
    ask.key = &entry->first;
    ask.size = Share({*SizeFor(row.key), row.key.resource.traits});
    ask.demand.ask = &ask;
    ask.demand.rank = {.tier = row.key.priority, .sequence = next_sequence_++};
  }
  if (row.location == kAnywhere) {
    ask.count = row.count;
    ask.relax_locality = row.relax_locality;
  } else {
    Ask::Places& places = row.location.starts_with('/') ? ask.racks : ask.hosts;
    tenant.place_rows -= places.erase(row.location);
    if (row.count > 0) {
      places[row.location] = {row.count, row.relax_locality};
      ++tenant.place_rows;
    }
  }
  Reconsider(ask);
}

// Brings the ask's place in line into step with its rows. An ask without rows is destroyed.
void Scheduler::Reconsider(Ask& ask) {
  if (ask.count == 0) {
    Withdraw(ask);
    if (ask.hosts.empty() && ask.racks.empty())
      ask.tenant.asks.erase(ask.tenant.asks.find(*ask.key));
    return;
  }
  if (ask.demand.ask_class == nullptr) {
    const Resource need =
        settings_.resources.sizing.Counted(ask.size->amounts, settings_.resources.types);
    const bool for_master = ask.key->for_master;
    const auto entry = classes_.try_emplace({for_master, need}, AskClass{need, for_master}).first;
    Attach(ask.demand, ask.tenant.account, entry->second);
  }
  Recall(ask);
}

void Scheduler::Withdraw(Ask& ask) {
  const AskClass* ask_class = ask.demand.ask_class;
  if (ask_class == nullptr) return;
  sidelined_.erase(ask.demand.rank.sequence);
  ask.retry.Cancel();
  ask.missed_since.reset();
  Detach(ask.demand);
  if (ask_class->root == nullptr) classes_.erase({ask_class->for_masters, ask_class->need});
}

void Scheduler::Sideline(Ask& ask, std::optional<Time> until) {
  SetHeld(ask.demand, true);
  sidelined_[ask.demand.rank.sequence] = &ask;
  if (!ask.missed_since) ask.missed_since = timeline_.now();
  if (until) ask.retry.At(*until, [this, &ask] { Recall(ask); });
}

void Scheduler::Recall(Ask& ask) {
  changed_ = true;
  if (sidelined_.erase(ask.demand.rank.sequence) == 0) return;
  ask.retry.Cancel();
  SetHeld(ask.demand, false);
}

Result<> Scheduler::UpdateBlacklist(Tenant& tenant, std::span<const std::string> add,
                                    std::span<const std::string> remove) {
  if (add.empty() && remove.empty()) return {};
  const auto unfit = [](const std::string& name) {
    return name == kAnywhere || name.size() > kMaxPlaceName;
  };
  if (std::ranges::any_of(add, unfit) || tenant.blacklist.size() + add.size() > kMaxRowsPerTenant) {
    return Fail(Code::kInvalidResourceRequest,
                "a blacklist holds up to {} hosts and racks, but not *", kMaxRowsPerTenant);
  }
  tenant.blacklist.insert(add.begin(), add.end());
  for (const std::string& name : remove) tenant.blacklist.erase(name);
  for (auto& [key, ask] : tenant.asks) Recall(ask);
  return {};
}

void Scheduler::CancelAsks(Tenant& tenant) {
  for (auto& [key, ask] : tenant.asks) Withdraw(ask);
  tenant.asks.clear();
  tenant.place_rows = 0;
  tenant.blacklist.clear();
}

}  // namespace heddle::rm
