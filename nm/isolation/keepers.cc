#include "nm/isolation/keepers.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "common/files.h"
#include "nm/isolation/process_tree.h"

namespace heddle::nm {

Keepers::Keepers(EventLoop& loop, Duration grace, OnExit on_exit)
    : program_(ProgramDirectory() / "heddle-keeper"),
      grace_(grace),
      on_exit_(std::move(on_exit)),
      stray_check_(loop) {
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  loop.OnSignal(SIGCHLD, [this] { Reap(); });
}

Result<> Keepers::Start(const ContainerId& id, SpawnOptions command) {
  command.arguments.insert(command.arguments.begin(),
                           {program_, std::to_string(getpid()), std::to_string(grace_.count())});
  command.blocked_signals = {SIGTERM, SIGCHLD};
  command.own_session = true;
  HEDDLE_ASSIGN(const pid_t keeper, Spawn(command));
  containers_[keeper] = id;
  keepers_[id] = keeper;
  return {};
}

void Keepers::Terminate(const ContainerId& id) {
  const auto found = keepers_.find(id);
  if (found == keepers_.end()) return;
  kill(found->second, SIGTERM);
  kill(found->second, SIGCONT);  // In case the container has stopped it.
}

void Keepers::Reap() {
  int status = 0;
  pid_t child = 0;
  while ((child = waitpid(-1, &status, WNOHANG)) > 0) {
    const auto entry = containers_.extract(child);
    if (!entry) continue;
    keepers_.erase(entry.mapped());
    if (WIFSIGNALED(status)) {
      unkept_.emplace_back(entry.mapped(), ShellStatus(status));
    } else {
      on_exit_(entry.mapped(), ShellStatus(status));
    }
  }
  if (!unkept_.empty()) KillStrays();
}

void Keepers::KillStrays() {
  std::set<pid_t> keepers;
  for (const auto& [keeper, id] : containers_) keepers.insert(keeper);
  const std::vector<pid_t> strays = FindDescendants(keepers);
  for (const pid_t stray : strays) kill(stray, SIGKILL);
  if (!strays.empty()) {
    stray_check_.After(10ms, [this] { Reap(); });
    return;
  }
  for (const auto& [id, status] : std::exchange(unkept_, {})) on_exit_(id, status);
}

}  // namespace heddle::nm
