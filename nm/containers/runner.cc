#include "nm/containers/runner.h"

#include <fcntl.h>
#include <glog/logging.h>

#include "common/security/credentials.h"
#include "common/text.h"

namespace heddle::nm {
namespace {

std::string CommaList(const std::vector<fs::path>& paths) {
  std::string list;
  for (const fs::path& path : paths) list += (list.empty() ? "" : ",") + path.string();
  return list;
}

}  // namespace

Runner::Runner(EventLoop& loop, const Settings& settings, const Layout& layout, Janitor& janitor)
    : loop_(loop),
      settings_(settings),
      layout_(layout),
      janitor_(janitor),
      agent_(settings.capacity, settings.claim_expiry, SteadyTime(), *this),
      driver_(loop, agent_),
      cache_(loop, settings, layout, janitor),
      keepers_(loop, settings.kill_delay,
               [this](const ContainerId& id, int status) { Exited(id, status); }),
      disk_(loop, 2) {}

void Runner::Begin(const NodeId& node, int32_t http_port, Hooks hooks) {
  node_ = node;
  http_port_ = http_port;
  hooks_ = std::move(hooks);
}

std::map<std::string, std::string> Runner::NodeVariables(const Ticket& ticket,
                                                         const Workspace& workspace) const {
  return {{"CONTAINER_ID", ToString(ticket.id)},
          {"NM_HOST", node_.host},
          {"NM_PORT", std::to_string(node_.port)},
          {"NM_HTTP_PORT", std::to_string(http_port_)},
          {"LOCAL_DIRS", CommaList(workspace.application_dirs)},
          {"LOCAL_USER_DIRS", CommaList(layout_.UserDirs(ticket.user))},
          {"LOG_DIRS", workspace.log_dir},
          {"HADOOP_TOKEN_FILE_LOCATION", workspace.work_dir / kTokenFile},
          {"USER", ticket.user},
          {"LOGNAME", ticket.user},
          {"PWD", workspace.work_dir}};
}

void Runner::Prepare(const Ticket& ticket, LaunchSpec spec) {
  const ContainerId id = ticket.id;
  Launch& launch = launches_[id];
  Workspace& workspace = launch.workspace;
  workspace = {layout_.WorkDir(ticket.user, id), layout_.LogDir(id),
               layout_.ApplicationDirs(ticket.user, id.application())};
  for (const fs::path& logs : layout_.ApplicationLogs(id.application())) janitor_.Spare(logs);
  for (const fs::path& work : workspace.application_dirs) janitor_.Spare(work);

  // The node's values go in the process's environment, where no shell reads them as text.
  std::map<std::string, std::string> variables = NodeVariables(ticket, workspace);
  std::set<std::string> reserved;
  for (const auto& [name, value] : variables) reserved.insert(name);
  variables.insert(settings_.environment.begin(), settings_.environment.end());
  for (const auto& [name, value] : variables)
    launch.environment.push_back(fmt::format("{}={}", name, value));
  workspace.script = LaunchScript(spec, workspace.log_dir, reserved);
  workspace.credentials =
      spec.credentials.empty() ? SerializeCredentials({}) : std::move(spec.credentials);

  launch.awaited = spec.files.size() + 1;
  for (const auto& file : spec.files) {
    launch.leases.push_back(cache_.Acquire(
        file.second, ticket, [this, id, name = file.first](const Result<fs::path>& path) {
          Launch& waiting = launches_.at(id);
          if (path) {
            waiting.workspace.links[name] = *path;
          } else {
            waiting.outcome = Result<>(Failure(path.error()))
                                  .In(fmt::format("cannot fetch the resource '{}'", name));
          }
          CountFetched(id);
        }));
  }
  CountFetched(id);
}

void Runner::CountFetched(const ContainerId& id) {
  Launch& launch = launches_.at(id);
  if (--launch.awaited > 0) return;
  // The launch is left alone until the core hears that it is prepared.
  disk_.Run(
      [&launch] { return launch.outcome ? CreateWorkspace(launch.workspace) : launch.outcome; },
      [this, id](const Result<>& outcome) {
        if (!outcome) LOG(INFO) << Printable(fmt::format("{}: {}", id, outcome.error().message));
        Enter()->Prepared(id, outcome);
      });
}

void Runner::Spawn(const ContainerId& id) {
  Launch& launch = launches_.at(id);
  const Workspace& workspace = launch.workspace;
  const Result<> started = [&]() -> Result<> {
    constexpr int kFlags = O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_NONBLOCK;
    HEDDLE_ASSIGN(const Descriptor input, OpenFile("/dev/null", O_RDONLY));
    HEDDLE_ASSIGN(const Descriptor output,
                  OpenFile(workspace.log_dir / kScriptOutput, kFlags, 0640));
    HEDDLE_ASSIGN(const Descriptor errors,
                  OpenFile(workspace.log_dir / kScriptErrors, kFlags, 0640));
    return keepers_.Start(
        id, {.arguments = {"/bin/bash", kLaunchScript},
             .environment = std::move(launch.environment),
             .directory = workspace.work_dir,
             .descriptors = {{0, input.get()}, {1, output.get()}, {2, errors.get()}}});
  }();
  if (started) return;
  LOG(ERROR) << ToString(id) << ": " << started.error().message;
  loop_.Post(
      [this, id, started] { Enter()->Exited({id, kExitNeverRan, started.error().message}); });
}

void Runner::Exited(const ContainerId& id, int status) {
  Enter()->Exited(
      {id, status, status == 0 ? "" : DescribeFailure(status, launches_.at(id).workspace.log_dir)});
}

void Runner::RemoveWork(const fs::path& path) {
  if (settings_.delete_delay) janitor_.Remove(path, *settings_.delete_delay);
}

void Runner::CleanContainer(const ContainerId& id) {
  RemoveWork(launches_.at(id).workspace.work_dir);
  launches_.erase(id);
}

void Runner::CleanApplication(const ApplicationId& id, const std::string& user) {
  for (const fs::path& work : layout_.ApplicationDirs(user, id)) RemoveWork(work);
  for (const fs::path& logs : layout_.ApplicationLogs(id))
    janitor_.Remove(logs, settings_.log_retention);
  cache_.DropApplication(id);
  hooks_.application_gone(id);
}

}  // namespace heddle::nm
