#pragma once

#include <deque>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "common/launch_spec.h"
#include "common/result.h"
#include "common/timeline.h"
#include "nm/containers/container.h"

namespace heddle::nm {

// All that the node's core asks of the world. None of these may call back into it at once.
class Effects {
 public:
  virtual ~Effects() = default;

  virtual void Prepare(const Ticket& ticket, LaunchSpec spec) = 0;  // Answered by Prepared.
  virtual void Spawn(const ContainerId& id) = 0;                    // Answered by Exited.
  virtual void Terminate(const ContainerId& id) = 0;
  virtual void CleanContainer(const ContainerId& id) = 0;
  virtual void CleanApplication(const ApplicationId& id, const std::string& user) = 0;
  virtual void ReportNow() = 0;
};

// The node manager's deterministic core.
class Agent {
 public:
  // A token that the manager has revoked is refused for `claim_expiry`.
  Agent(const Resource& capacity, Duration claim_expiry, Time now, Effects& effects)
      : capacity_(capacity),
        claim_expiry_(claim_expiry),
        timeline_(now),
        effects_(effects),
        sweep_(timeline_) {}

  void AdvanceTo(Time time);
  void Settle();
  const Timeline& timeline() const { return timeline_; }

  // From masters.
  Result<> Start(Ticket ticket, LaunchSpec spec);
  Result<> Stop(const ContainerId& id);

  // From masters and the manager alike. An older version than the container has changes nothing.
  Result<> Resize(const ContainerId& id, const ResourceSpec& size, int32_t version);

  // From the effects. Exited means that none of the container's processes is left.
  void Prepared(const ContainerId& id, const Result<>& outcome);
  void Exited(ContainerExit exit);

  // From the manager.
  void Registered(int64_t manager_id) { manager_id_ = manager_id; }
  void SetCapacity(const Resource& capacity) { capacity_ = capacity; }
  void Kill(const ContainerId& id);
  void FinishApplication(const ApplicationId& id);
  void MarkReported(const ContainerId& id) { unreported_.erase(id); }
  void Forget(const ContainerId& id);

  // Stops every container, and takes no more.
  void ShutDown();

  const std::map<ContainerId, Container>& containers() const { return containers_; }
  const std::map<ContainerId, EndedContainer>& ended() const { return ended_; }
  const std::set<ContainerId>& unreported() const { return unreported_; }
  std::vector<ApplicationId> applications() const;

 private:
  struct Application {
    std::string user;
    int containers = 0;
    bool finished = false;
  };

  void Stop(Container& container, int32_t status, std::string diagnostics);
  void End(const Container& container, ContainerExit exit);
  void Remove(const Container& container);
  void CleanIfDone(const ApplicationId& id);
  void Spend(const ContainerId& id, Duration time_left);
  void Sweep();
  std::vector<ContainerId> ContainersOf(const ApplicationId& id) const;

  Resource capacity_;
  Duration claim_expiry_;
  Timeline timeline_;
  Effects& effects_;

  int64_t manager_id_ = 0;
  bool shutting_down_ = false;
  Resource used_;
  std::map<ContainerId, Container> containers_;
  std::deque<ContainerId> queue_;
  std::map<ApplicationId, Application> applications_;

  // Exits are kept until the manager says that their master has them, so that none is lost when the
  // manager restarts.
  std::map<ContainerId, EndedContainer> ended_;
  std::set<ContainerId> unreported_;

  std::map<ContainerId, Time> spent_;  // Tokens that must not start anything, until they expire.
  Alarm sweep_;
};

}  // namespace heddle::nm
