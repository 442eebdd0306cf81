#include "nm/containers/agent.h"

#include <algorithm>

namespace heddle::nm {
namespace {

constexpr Duration kSweepInterval = 1min;

// Under the memory-only calculator the manager hands out more vcores than the node has.
Resource WithoutVcores(Resource resource) {
  resource.Set(kVcores, 0);
  return resource;
}

ContainerId FirstOf(const ApplicationId& id) { return {{id, INT32_MIN}, INT64_MIN}; }

}  // namespace

void Agent::AdvanceTo(Time time) {
  while (timeline_.Step(time)) Settle();
}

// The manager frees the room of a container that it has not seen running as soon as it revokes it,
// so its successor can arrive early. It waits here until the processes are really gone.
void Agent::Settle() {
  for (; !queue_.empty(); queue_.pop_front()) {
    const auto found = containers_.find(queue_.front());
    if (found == containers_.end()) continue;
    Container& container = found->second;
    const Resource need = WithoutVcores(container.ticket.size.amounts);
    if (!used_.empty() && !need.FitsIn(capacity_ - used_)) return;
    Advance(kContainerTransitions, container.state, ContainerEvent::kRoomFound);
    used_ += need;
    effects_.Spawn(found->first);
  }
}

Result<> Agent::Start(Ticket ticket, LaunchSpec spec) {
  const ContainerId id = ticket.id;
  if (shutting_down_) return Fail(Code::kInvalidContainer, "the node is shutting down");
  if (spent_.contains(id) || containers_.contains(id) || ended_.contains(id)) {
    return Invalid("Attempt to relaunch the same container with id {}: its token is used up", id);
  }
  if (ticket.time_left <= 0ms) return Fail(Code::kInvalidToken, "the token of {} has expired", id);
  if (ticket.manager_id != manager_id_) {
    return Fail(Code::kInvalidContainer,
                "Container {} rejected as it is allocated by a previous RM", id);
  }
  Application& application = applications_[id.application()];
  if (application.finished)
    return Fail(Code::kInvalidContainer, "{} has finished", id.application());
  application.user = ticket.user;
  ++application.containers;
  Spend(id, ticket.time_left);
  const Container& container = containers_[id] = {std::move(ticket)};
  effects_.Prepare(container.ticket, std::move(spec));
  effects_.ReportNow();
  return {};
}

void Agent::Spend(const ContainerId& id, Duration time_left) {
  spent_[id] = std::max(spent_[id], timeline_.now() + time_left);
  if (!sweep_.pending()) sweep_.After(kSweepInterval, [this] { Sweep(); });
}

void Agent::Sweep() {
  std::erase_if(spent_, [this](const auto& entry) {
    return entry.second + kSweepInterval < timeline_.now();
  });
  if (!spent_.empty()) sweep_.After(kSweepInterval, [this] { Sweep(); });
}

void Agent::Prepared(const ContainerId& id, const Result<>& outcome) {
  Container& container = containers_.at(id);
  const bool wanted = container.state == ContainerState::kPreparing;
  Advance(kContainerTransitions, container.state,
          outcome ? ContainerEvent::kPrepared : ContainerEvent::kNotPrepared);
  if (container.state == ContainerState::kQueued) {
    queue_.push_back(id);
    return;
  }
  if (wanted) End(container, {id, kExitNeverRan, outcome.error().message});
  Remove(container);
}

void Agent::Exited(ContainerExit exit) {
  Container& container = containers_.at(exit.id);
  Advance(kContainerTransitions, container.state, ContainerEvent::kExited);
  used_ -= WithoutVcores(container.ticket.size.amounts);
  End(container, container.verdict.value_or(std::move(exit)));
  Remove(container);
}

Result<> Agent::Stop(const ContainerId& id) {
  if (const auto found = containers_.find(id); found != containers_.end()) {
    Stop(found->second, kExitKilledByMaster, "Container killed by the ApplicationMaster.");
  } else if (!ended_.contains(id) && !spent_.contains(id)) {
    return Fail(Code::kContainerNotFound, "Container {} is not handled by this NodeManager", id);
  }
  return {};
}

void Agent::Stop(Container& container, int32_t status, std::string diagnostics) {
  if (!Advance(kContainerTransitions, container.state, ContainerEvent::kStopRequested)) return;
  ContainerExit exit{container.ticket.id, status, std::move(diagnostics)};
  if (container.state == ContainerState::kStopping) {
    container.verdict = std::move(exit);
    effects_.Terminate(container.ticket.id);
    return;
  }
  End(container, std::move(exit));
  if (container.state == ContainerState::kGone) Remove(container);
}

Result<> Agent::Resize(const ContainerId& id, const ResourceSpec& size, int32_t version) {
  const auto found = containers_.find(id);
  if (found == containers_.end())
    return Fail(Code::kContainerNotFound, "Container {} is not handled by this NodeManager", id);
  Container& container = found->second;
  if (version <= container.ticket.version) return {};
  if (container.state >= ContainerState::kRunning)
    used_ += WithoutVcores(size.amounts - container.ticket.size.amounts);
  container.ticket.size = size;
  container.ticket.version = version;
  return {};
}

void Agent::Kill(const ContainerId& id) {
  if (const auto found = containers_.find(id); found != containers_.end()) {
    Stop(found->second, kExitKilledByManager, "Container killed by the ResourceManager.");
  } else {
    Spend(id, claim_expiry_);
  }
}

std::vector<ContainerId> Agent::ContainersOf(const ApplicationId& id) const {
  std::vector<ContainerId> ids;
  for (auto entry = containers_.lower_bound(FirstOf(id));
       entry != containers_.end() && entry->first.application() == id; ++entry) {
    ids.push_back(entry->first);
  }
  return ids;
}

void Agent::FinishApplication(const ApplicationId& id) {
  const auto found = applications_.find(id);
  if (found == applications_.end()) return;
  found->second.finished = true;
  for (const ContainerId& container : ContainersOf(id)) {
    Stop(containers_.at(container), kExitKilledAfterApplication,
         "Container killed since its application has finished.");
  }
  // No master is left to hear of its exits.
  for (auto entry = ended_.lower_bound(FirstOf(id));
       entry != ended_.end() && entry->first.application() == id;) {
    entry = unreported_.contains(entry->first) ? std::next(entry) : ended_.erase(entry);
  }
  CleanIfDone(id);
}

void Agent::ShutDown() {
  shutting_down_ = true;
  for (const ApplicationId& application : applications()) {
    for (const ContainerId& id : ContainersOf(application)) {
      Stop(containers_.at(id), kExitAborted, "Container killed since its node is shutting down.");
    }
  }
}

void Agent::End(const Container& container, ContainerExit exit) {
  ended_[container.ticket.id] = {container.ticket, std::move(exit)};
  unreported_.insert(container.ticket.id);
  effects_.ReportNow();
}

void Agent::Remove(const Container& container) {
  const ContainerId id = container.ticket.id;
  containers_.erase(id);
  effects_.CleanContainer(id);
  --applications_.at(id.application()).containers;
  CleanIfDone(id.application());
}

void Agent::CleanIfDone(const ApplicationId& id) {
  const auto found = applications_.find(id);
  if (found == applications_.end() || !found->second.finished || found->second.containers > 0)
    return;
  effects_.CleanApplication(id, found->second.user);
  applications_.erase(found);
}

void Agent::Forget(const ContainerId& id) {
  ended_.erase(id);
  unreported_.erase(id);
}

std::vector<ApplicationId> Agent::applications() const {
  std::vector<ApplicationId> ids;
  ids.reserve(applications_.size());
  for (const auto& [id, application] : applications_) ids.push_back(id);
  return ids;
}

}  // namespace heddle::nm
