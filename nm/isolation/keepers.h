#pragma once

#include <sys/types.h>

#include <filesystem>
#include <functional>
#include <map>
#include <vector>

#include "common/ids.h"
#include "common/io/event_loop.h"
#include "common/io/spawn.h"
#include "common/result.h"

namespace heddle::nm {

// Runs each container beneath a heddle-keeper. It reaps all of this process's children, so there
// can be only one.
class Keepers {
 public:
  // Called once none of the container's processes is left.
  using OnExit = std::function<void(const ContainerId&, int status)>;

  Keepers(EventLoop& loop, Duration grace, OnExit on_exit);

  Result<> Start(const ContainerId& id, SpawnOptions command);
  void Terminate(const ContainerId& id);

 private:
  void Reap();
  void KillStrays();

  std::filesystem::path program_;
  Duration grace_;
  OnExit on_exit_;
  std::map<pid_t, ContainerId> containers_;
  std::map<ContainerId, pid_t> keepers_;
  // Containers whose keeper was killed. Their processes fall to us, and have to go first.
  std::vector<std::pair<ContainerId, int>> unkept_;
  Timer stray_check_;
};

}  // namespace heddle::nm
