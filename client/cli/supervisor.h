#pragma once

#include <sys/types.h>

#include <functional>
#include <list>
#include <string>
#include <vector>

#include "common/files.h"
#include "common/io/event_loop.h"

namespace heddle::cli {

// Runs daemons, each with NAME.log and NAME.pid in a folder, and restarts any that dies. It reaps
// all of this process's children.
class Supervisor {
 public:
  // A foreign program takes none of Heddle's flags, and is not waited for.
  enum class Kind : uint8_t { kOwn, kNode, kForeign };

  struct Program {
    std::string name;
    std::vector<std::string> arguments;
    Kind kind = Kind::kOwn;
  };

  // `on_other_exit` hears of the children that are not daemons.
  Supervisor(EventLoop& loop, fs::path dir, std::function<void(pid_t, int status)> on_other_exit);

  // Stops the daemons, in the reverse order of their groups.
  ~Supervisor();
  Supervisor(const Supervisor&) = delete;
  Supervisor& operator=(const Supervisor&) = delete;

  // Starts a group together, and waits until each is ready.
  Result<> Start(const std::vector<Program>& group);

 private:
  struct Daemon {
    Daemon(Program started, int number, EventLoop& loop)
        : program(std::move(started)), group(number), restart(loop) {}
    Program program;
    int group;
    pid_t pid = 0;
    Time started;
    Timer restart;
  };

  Result<> Launch(Daemon& daemon, int ready_fd);
  void Reap();

  EventLoop& loop_;
  fs::path dir_;
  std::function<void(pid_t, int)> on_other_exit_;
  std::list<Daemon> daemons_;
  int groups_ = 0;
  bool stopping_ = false;
};

}  // namespace heddle::cli
