#pragma once

#include <vector>

#include "client/cli/commands.h"
#include "client/cluster.h"
#include "common/jobs/job.h"

namespace heddle::cli {

// Checks the job's sizes against the cluster, and submits it.
Result<ApplicationId> SubmitJob(client::Cluster& cluster, jobs::Job job, const JobOptions& options);

// Adds what the flags that `run` and `submit` share say.
Result<> ApplyJobOptions(const JobOptions& options, jobs::Job& job);

// Prints the ids if `detach`. Otherwise it relays the tasks' output until all have ended, shows
// progress on a terminal, and kills them if it is interrupted. With `exact`, an unfinished last
// line is left so.
Status FollowJobs(EventLoop& loop, client::Cluster& cluster, const std::vector<ApplicationId>& ids,
                  bool detach, bool exact);

// Names the cause of a failure on stderr, and gives the exit status.
int Verdict(const client::ApplicationReport& report);

}  // namespace heddle::cli
