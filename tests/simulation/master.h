#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "tests/simulation/manager_host.h"

namespace heddle::simulation {

// A job's master. Like Hadoop's client library, it says with each call how many containers it
// still wants, and registers again when it is told to.
class Master {
 public:
  Master(World& world, const Process& process, const AttemptId& attempt,
         std::function<void(int32_t)> exit);

 private:
  struct News {
    int32_t response_id = 0;
    std::vector<Placed> granted = {};
    std::vector<ContainerId> inherited = {};
    std::vector<ContainerExit> completed = {};
  };

  void Register();
  void Allocate();
  void Finish();
  void ProbeNodes();
  void Take(const Result<News>& news);
  void Start(const Placed& container, int tries);
  int32_t Wanted() const {
    return job_.tasks - job_.succeeded - static_cast<int32_t>(held_.size());
  }
  bool IsDone();

  World& world_;
  const Process& process_;
  AttemptId attempt_;
  Job& job_;
  std::function<void(int32_t)> exit_;
  ManagerChannel channel_;
  int32_t response_id_ = 0;
  std::map<ContainerId, bool> held_;  // With whether it has started.
  std::set<ContainerId> releasing_;
  std::set<ContainerId> ended_;
  std::set<ContainerId> revoked_;
  std::optional<Time> whole_since_;
};

}  // namespace heddle::simulation
