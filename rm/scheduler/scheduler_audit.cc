// The part of Scheduler that checks its own books.

#include "rm/scheduler/scheduler.h"

namespace heddle::rm {
namespace {

struct Tally {
  Resource used;
  Resource used_by_masters;
  int64_t containers = 0;

  void Add(const Container& container) {
    used += container.amounts();
    if (container.is_master) used_by_masters += container.amounts();
    ++containers;
  }
};

}  // namespace

std::vector<std::string> Scheduler::Audit() const {
  std::vector<std::string> faults;
  const auto expect = [&](bool holds, std::string_view who, std::string_view what) {
    if (!holds) faults.push_back(fmt::format("{}: {}", who, what));
  };

  Resource total;
  size_t on_nodes = 0;
  for (const Node& node : nodes_) {
    Tally tally;
    for (const Container& container : node.containers) tally.Add(container);
    expect(tally.used == node.used && tally.containers == node.container_count, node.address,
           "its totals have drifted");
    expect(node.room.FitsIn(node.capacity - node.used), node.address,
           "it offers room that it lacks");
    if (node.usable) total += node.capacity;
    on_nodes += tally.containers;
  }
  expect(total == pool_.total(), "the cluster", "its total has drifted");
  expect(on_nodes == containers_.size(), "the cluster", "a container is on no node");

  std::map<const Account*, Tally> tallies{{&queues_.root().account, {}}};
  for (const auto& [id, tenant] : tenants_) {
    for (const Account* account = &tenant.account; account != nullptr; account = account->parent) {
      Tally& tally = tallies[account];
      for (const Container& container : tenant.containers) tally.Add(container);
    }
    expect(!tenant.retired || !tenant.containers.empty(), ToString(id), "it should be gone");
    for (const auto& [key, ask] : tenant.asks) {
      expect((ask.count > 0) == (ask.demand.parent != nullptr), ToString(id),
             "an ask is out of step");
    }
  }
  for (const auto& [account, tally] : tallies) {
    expect(tally.used == account->used && tally.used_by_masters == account->used_by_masters &&
               tally.containers == account->containers,
           "an account", "its totals have drifted");
  }
  return faults;
}

}  // namespace heddle::rm
