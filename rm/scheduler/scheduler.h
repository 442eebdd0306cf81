#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "common/config/resource_settings.h"
#include "common/result.h"
#include "common/timeline.h"
#include "rm/scheduler/ask.h"
#include "rm/scheduler/node_pool.h"
#include "rm/scheduler/placement.h"
#include "rm/scheduler/queue_tree.h"
#include "rm/scheduler/tenant.h"

namespace heddle::rm {

struct SchedulerSettings {
  ResourceSettings resources;
  LocalityDelays delays;
  double master_share = 0.1;
  Duration startup_wait = 10s;
};

// Matches asks with room. Changes only take note; Run then grants all that has become possible,
// and does nothing if nothing has.
class Scheduler {
 public:
  static constexpr size_t kMaxRowsPerTenant = 100'000;
  static constexpr size_t kMaxSizesPerTenant = 256;

  // `on_grant` must not call back into the scheduler.
  Scheduler(const SchedulerSettings& settings, Timeline& timeline,
            std::function<void(Container&)> on_grant);
  ~Scheduler();

  // A new node is unusable until UpdateNode says otherwise.
  Node& AddNode(const NodeId& id, std::string rack);
  void UpdateNode(Node& node, const Resource& capacity, bool usable);

  void SetQuiet(Node& node, bool quiet);

  bool HasTenant(const ApplicationId& id) const { return tenants_.contains(id); }
  Tenant& AddTenant(const ApplicationId& id, std::string user, Queue& queue, int32_t priority);
  void SetPriority(Tenant& tenant, int32_t priority);

  // Drops its asks. The tenant goes with its last container.
  void Retire(Tenant& tenant);

  // Applies all of the rows, or refuses them all.
  Result<> SetAsks(Tenant& tenant, std::span<const AskRow> rows);
  Result<> UpdateBlacklist(Tenant& tenant, std::span<const std::string> add,
                           std::span<const std::string> remove);
  void CancelAsks(Tenant& tenant);

  void Run();

  // Books a container that an earlier run of the manager granted.
  Container& Adopt(Container container, const ResourceSpec& size);
  void Free(Container& container);
  Container* Find(const ContainerId& id) const;

  // The size that a request is rounded to, or why no container can have it.
  Result<Resource> Normalize(const Resource& request) const;
  Resource Largest() const;
  Resource Headroom() const;

  const NodePool& pool() const { return pool_; }
  QueueTree& queues() { return queues_; }
  const QueueTree& queues() const { return queues_; }

  // Recomputes every total from the containers, and lists what disagrees.
  std::vector<std::string> Audit() const;

 private:
  using ClassKey = std::pair<bool, Resource>;

  Result<Resource> SizeFor(const AskKey& key) const;
  void SetAsk(Tenant& tenant, const AskRow& row);
  void Reconsider(Ask& ask);
  void Withdraw(Ask& ask);
  void Sideline(Ask& ask, std::optional<Time> until);
  void Recall(Ask& ask);

  void OfferFreedRoom();
  Ask* FirstAdmitted(AskClass& ask_class);
  Ask* NextAsk();
  void Serve(Ask& ask);

  Container& Book(Container container);
  void Charge(const Container& container, int sign);
  std::shared_ptr<const ResourceSpec> Share(const ResourceSpec& size);

  const SchedulerSettings& settings_;
  Timeline& timeline_;
  std::function<void(Container&)> on_grant_;
  Time started_;

  std::deque<Node> nodes_;
  NodePool pool_;
  QueueTree queues_;
  std::map<ClassKey, AskClass> classes_;
  std::map<ApplicationId, Tenant> tenants_;
  boost::unordered_flat_map<ContainerId, std::unique_ptr<Container>> containers_;
  std::map<ResourceSpec, std::shared_ptr<const ResourceSpec>> sizes_;

  bool changed_ = false;
  int64_t next_sequence_ = 0;
  std::vector<const Node*> freed_;  // Since the last run.
  // Asks that cannot use the room that there is, by their sequence.
  std::map<int64_t, Ask*> sidelined_;
};

}  // namespace heddle::rm
