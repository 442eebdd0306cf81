// heddle-keeper NODE_PID GRACE_MS COMMAND...
//
// Runs one container's command, and exits with its status only once every process that descends
// from it is gone. As a subreaper it inherits the orphans, so none escapes by forking twice or by
// starting a session. SIGTERM, or the death of the node manager, stops them all.

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "nm/isolation/process_tree.h"

namespace heddle::nm {
namespace {

using namespace std::chrono_literals;

class Keeper {
 public:
  explicit Keeper(pid_t command) : command_(command) {
    sigemptyset(&awaited_);
    sigaddset(&awaited_, SIGCHLD);
    sigaddset(&awaited_, SIGTERM);
  }

  int Run(std::chrono::milliseconds grace) {
    while (Reap() && status_ < 0 && sigwaitinfo(&awaited_, nullptr) != SIGTERM) {
    }
    if (!Reap()) return status_;
    SignalAll(SIGTERM);
    const auto deadline = std::chrono::steady_clock::now() + grace;
    while (Reap()) {
      if (std::chrono::steady_clock::now() >= deadline) SignalAll(SIGKILL);
      const timespec pause{0, std::chrono::nanoseconds(10ms).count()};
      sigtimedwait(&awaited_, nullptr, &pause);
    }
    return status_;
  }

 private:
  // Gives whether any child is left.
  bool Reap() {
    int status = 0;
    pid_t child = 0;
    while ((child = waitpid(-1, &status, WNOHANG | __WALL)) > 0) {
      if (child == command_)
        status_ = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
    }
    return child == 0;
  }

  void SignalAll(int signal) const {
    // The group goes at one stroke, which a tree that forks quickly cannot outrun.
    if (signal == SIGKILL && status_ < 0) kill(-command_, signal);
    for (const pid_t process : FindDescendants()) kill(process, signal);
  }

  pid_t command_;
  int status_ = -1;
  sigset_t awaited_{};
};

}  // namespace
}  // namespace heddle::nm

// SIGTERM and SIGCHLD are blocked from the start, so a stop that comes during the launch is not
// lost.
int main(int argc, char** argv) {
  if (argc < 4) {
    std::fputs("heddle-keeper is run by heddle-nm, once for each container\n", stderr);
    return 2;
  }
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  if (getppid() != std::strtol(argv[1], nullptr, 10)) return 128 + SIGTERM;
  const pid_t command = fork();
  if (command == 0) {
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, nullptr);
    setsid();
    execv(argv[3], argv + 3);
  }
  if (command <= 0) {
    std::perror(argv[3]);
    return 127;
  }
  return heddle::nm::Keeper(command).Run(
      std::chrono::milliseconds(std::strtol(argv[2], nullptr, 10)));
}
