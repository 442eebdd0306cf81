#include "client/cli/connection.h"
#include "client/cli/follow.h"
#include "client/shell.h"
#include "common/resources/syntaxes.h"
#include "common/rpc/codec.h"
#include "common/text.h"

namespace heddle::cli {
namespace {

Result<jobs::Job> MakeJob(const RunOptions& options, const ResourceTypes& types) {
  jobs::Job job;
  HEDDLE_TRY(ApplyJobOptions(options.job, job));
  job.set_name(options.name.empty()
                   ? Shorten(fmt::format("{}", fmt::join(options.command, " ")), 200)
                   : options.name);
  job.set_tasks(options.tasks);
  if (options.opportunistic) job.set_opportunistic(true);
  for (const std::string& word : client::ShellCommand(options.command))
    job.mutable_launch()->add_command(word);
  HEDDLE_ASSIGN(const Resource size, ParseResourceSpec(options.resources, types).In("--resources"));
  if (size.vcores() > INT32_MAX) return Invalid("--resources: that is too many vcores");
  ToWire(size, types, job.mutable_resource());
  if (!options.group.empty()) job.add_tags(fmt::format("{}{}", kGroupTag, options.group));
  if (!options.role.empty()) job.add_tags(fmt::format("{}{}", kRoleTag, options.role));
  if (options.gang) {
    job.set_minimum(options.tasks);
    job.set_runs(options.retries + 1);
    jobs::Policy& policy = *job.add_policies();
    policy.add_events(jobs::Policy::PodFailed);
    policy.set_action(jobs::Policy::RestartJob);
  } else {
    job.set_retries(options.retries);
  }
  HEDDLE_TRY(jobs::AddPlainRole(job, types));
  return job;
}

}  // namespace

Status RunCommand(const CommonOptions& common, const RunOptions& options) {
  if (options.command.empty()) return Invalid("name a command, as in: heddle run -n 4 -- hostname");
  EventLoop loop;
  HEDDLE_ASSIGN(const auto cluster, ConnectToCluster(loop, common));
  HEDDLE_ASSIGN(jobs::Job job, MakeJob(options, cluster->types()));
  HEDDLE_ASSIGN(const ApplicationId id, SubmitJob(*cluster, std::move(job), options.job));
  return FollowJobs(loop, *cluster, {id}, options.job.detach, options.tasks == 1);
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
