#include "rm/scheduler/scheduler.h"

#include <algorithm>

namespace heddle::rm {
namespace {

constexpr size_t kSharedSizes = 1024;

}  // namespace

Scheduler::Scheduler(const SchedulerSettings& settings, Timeline& timeline,
                     std::function<void(Container&)> on_grant)
    : settings_(settings),
      timeline_(timeline),
      on_grant_(std::move(on_grant)),
      started_(timeline.now()),
      pool_(settings.resources.types.size(),
            settings.resources.sizing.Counted(settings.resources.sizing.minimum,
                                              settings.resources.types)),
      queues_(settings.master_share) {}

Scheduler::~Scheduler() = default;

Node& Scheduler::AddNode(const NodeId& id, std::string rack) {
  const auto number = static_cast<uint32_t>(nodes_.size());
  return nodes_.emplace_back(
      Node{.id = id, .number = number, .address = ToString(id), .rack = std::move(rack)});
}

void Scheduler::UpdateNode(Node& node, const Resource& capacity, bool usable) {
  if (node.usable) pool_.Remove(node);
  node.capacity = capacity;
  node.usable = usable;
  if (usable) pool_.Add(node);
  freed_.push_back(&node);
  queues_.ClusterResized();
  changed_ = true;
}

void Scheduler::SetQuiet(Node& node, bool quiet) {
  node.quiet = quiet;
  if (node.usable) pool_.Refresh(node);
  freed_.push_back(&node);
  changed_ = true;
}

Tenant& Scheduler::AddTenant(const ApplicationId& id, std::string user, Queue& queue,
                             int32_t priority) {
  Tenant& tenant = tenants_[id];
  tenant.id = id;
  tenant.user = std::move(user);
  tenant.sequence = next_sequence_++;
  QueueTree::Join(tenant, queue);
  SetPriority(tenant, priority);
  return tenant;
}

void Scheduler::SetPriority(Tenant& tenant, int32_t priority) {
  tenant.priority = priority;
  SetRank(tenant.account, {.tier = -int64_t{priority}, .sequence = tenant.sequence});
}

void Scheduler::Retire(Tenant& tenant) {
  CancelAsks(tenant);
  tenant.retired = true;
  if (!tenant.containers.empty()) return;
  QueueTree::Leave(tenant);
  tenants_.erase(ApplicationId(tenant.id));
}

Container& Scheduler::Adopt(Container container, const ResourceSpec& size) {
  container.size = Share(size);
  return Book(std::move(container));
}

Container& Scheduler::Book(Container container) {
  auto owned = std::make_unique<Container>(std::move(container));
  Container& booked = *owned;
  containers_.emplace(booked.id, std::move(owned));
  booked.node->containers.push_back(booked);
  booked.tenant->containers.push_back(booked);
  Charge(booked, 1);
  return booked;
}

void Scheduler::Free(Container& container) {
  Tenant& tenant = *container.tenant;
  Charge(container, -1);
  if (freed_.empty() || freed_.back() != container.node) freed_.push_back(container.node);
  changed_ = true;
  containers_.erase(ContainerId(container.id));
  if (tenant.retired) Retire(tenant);
}

void Scheduler::Charge(const Container& container, int sign) {
  const auto apply = [&](Resource& total) {
    if (sign > 0) {
      total += container.amounts();
    } else {
      total -= container.amounts();
    }
  };
  Node& node = *container.node;
  apply(node.used);
  node.container_count += sign;
  if (node.usable) pool_.Refresh(node);

  Tenant& tenant = *container.tenant;
  tenant.meter.Accrue(tenant.account.used, timeline_.now());
  for (Account* account = &tenant.account; account != nullptr; account = account->parent) {
    apply(account->used);
    account->containers += sign;
    if (!container.is_master) continue;
    apply(account->used_by_masters);
    account->masters += sign;
    if (sign < 0) ReleaseHeld(*account);
  }
}

Container* Scheduler::Find(const ContainerId& id) const {
  const auto found = containers_.find(id);
  return found == containers_.end() ? nullptr : found->second.get();
}

std::shared_ptr<const ResourceSpec> Scheduler::Share(const ResourceSpec& size) {
  if (sizes_.size() > kSharedSizes) sizes_.clear();
  std::shared_ptr<const ResourceSpec>& shared = sizes_[size];
  if (shared == nullptr) shared = std::make_shared<const ResourceSpec>(size);
  return shared;
}

Resource Scheduler::Largest() const {
  const Sizing& sizing = settings_.resources.sizing;
  // Just after a start, the largest nodes may be yet to come.
  if (pool_.size() == 0 || timeline_.now() < started_ + settings_.startup_wait)
    return sizing.maximum;
  return Max(sizing.minimum, Min(sizing.maximum, pool_.largest()));
}

Result<Resource> Scheduler::Normalize(const Resource& request) const {
  return settings_.resources.sizing.Normalize(request, Largest(), settings_.resources.types);
}

Resource Scheduler::Headroom() const {
  return Max({}, pool_.total() - queues_.root().account.used);
}

}  // namespace heddle::rm
