#include <fmt/format.h>

#include <csignal>
#include <iostream>

#include "client/cli/connection.h"
#include "client/cli/log_reader.h"
#include "client/cli/output.h"
#include "client/master/job.h"
#include "client/shell.h"
#include "common/files.h"
#include "common/resources/syntaxes.h"
#include "common/text.h"

namespace heddle::cli {
namespace {

constexpr Duration kOutputInterval = 200ms;
constexpr Duration kKillPatience = 5s;
constexpr Duration kQuietWait = 2s;

Result<client::Job> MakeJob(const RunOptions& options, const ResourceTypes& types) {
  client::Job job{
      options.tasks, options.retries, {}, {client::ShellCommand(options.command)}, options.label};
  HEDDLE_ASSIGN(job.resource, ParseResourceSpec(options.resources, types).In("--resources"));
  if (job.resource.vcores() > INT32_MAX) return Invalid("--resources: that is too many vcores");
  for (const std::string& path : options.files) {
    HEDDLE_ASSIGN(FileSource source, client::LocalFile(path).In("--file"));
    const std::string name = fs::path(source.path).filename();
    if (!job.launch.files.emplace(name, std::move(source)).second)
      return Invalid("--file: two files are named {}", name);
  }
  return job;
}

int Verdict(const client::ApplicationReport& report) {
  if (report.exit_code != 0)
    PrintNote(fmt::format("{} {}: {}", report.id, Lower(report.final_status), report.diagnostics));
  return report.exit_code;
}

Status Follow(EventLoop& loop, client::Cluster& cluster, const ApplicationId& id,
              const RunOptions& options) {
  static int interrupted_by = 0;
  const auto patience = std::make_shared<Timer>(loop);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGPIPE}) {
    loop.OnSignal(signal, [signal, id, patience] {
      if (std::exchange(interrupted_by, signal) != 0) return;
      patience->After(kKillPatience, [signal, id] {
        PrintNote(fmt::format("the cluster does not answer, so {} may still be running", id));
        std::_Exit(128 + signal);
      });
    });
  }
  OutputRelay relay(loop, options.tasks == 1);
  std::optional<Time> explain_at = SteadyTime() + kQuietWait;
  while (interrupted_by == 0) {
    HEDDLE_ASSIGN(const client::ApplicationReport report, cluster.Wait(id, kOutputInterval));
    const bool whole = relay.Relay(report);
    // Once no task has run for a while, it says why, once.
    if (explain_at && (report.containers > 1 || report.diagnostics.empty()))
      explain_at = SteadyTime() + kQuietWait;
    if (explain_at && SteadyTime() > *explain_at && !report.ended) {
      PrintNote(fmt::format("{}\nFor more: heddle app explain {}", report.diagnostics, id));
      explain_at.reset();
    }
    if (!report.ended || interrupted_by == SIGPIPE) continue;
    const int status = Verdict(report);
    if (status != 0 || (whole && std::cout)) return status;
    return Fail(Code::kSystem, "{} succeeded, but some of its output is missing here", id);
  }
  HEDDLE_TRY(cluster.Kill(id));
  if (interrupted_by != SIGPIPE) PrintNote(fmt::format("killed {}", id));
  return 128 + interrupted_by;
}

}  // namespace

Status RunCommand(const CommonOptions& common, const RunOptions& options) {
  if (options.command.empty()) return Invalid("name a command, as in: heddle run -n 4 -- hostname");
  EventLoop loop;
  HEDDLE_ASSIGN(const auto cluster, ConnectToCluster(loop, common));
  HEDDLE_ASSIGN(const client::Job job, MakeJob(options, cluster->types()));
  client::ApplicationSpec spec{
      .name = options.name.empty()
                  ? Shorten(fmt::format("{}", fmt::join(options.command, " ")), 200)
                  : options.name,
      .master = {},
      .queue = options.queue,
      .priority = options.priority,
      .max_attempts = 1};
  HEDDLE_ASSIGN(spec.master, client::MasterLaunch(job, cluster->types()));
  HEDDLE_TRY(cluster->CheckSize(job.resource).In("--resources"));
  HEDDLE_ASSIGN(const ApplicationId id, cluster->Submit(spec));
  if (options.priority > 0) {
    HEDDLE_ASSIGN(const client::ApplicationReport report, cluster->Report(id));
    if (report.priority < options.priority) {
      PrintNote(fmt::format(
          "the priority is {}, the highest that yarn.cluster.max-application-priority allows",
          report.priority));
    }
  }
  if (!options.detach) return Follow(loop, *cluster, id, options);
  std::cout << ToString(id) << '\n';
  return 0;
}

Status WaitForApplication(const CommonOptions& common, const std::string& id) {
  HEDDLE_ASSIGN(const ApplicationId application, ParseApplicationId(id));
  EventLoop loop;
  HEDDLE_ASSIGN(const auto cluster, ConnectToCluster(loop, common));
  while (true) {
    HEDDLE_ASSIGN(const client::ApplicationReport report, cluster->Wait(application, 1h));
    if (report.ended) return Verdict(report);
  }
}

}  // namespace heddle::cli
