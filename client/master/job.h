#pragma once

#include <cstdint>
#include <string>

#include "client/cluster.h"
#include "common/launch_spec.h"
#include "common/resources/resource_types.h"
#include "common/result.h"

namespace heddle::client {

// One command, run as a number of tasks by the built-in master.
struct Job {
  int32_t tasks = 1;
  int32_t retries = 0;  // Reruns of each task.
  Resource resource;
  LaunchSpec launch;
  std::string label = {};
};

inline constexpr int32_t kMaxTasks = 1'000'000;

// How to start the built-in master with a job, and how it then finds the job.
Result<LaunchSpec> MasterLaunch(const Job& job, const ResourceTypes& types);
Result<Job> JobFromEnvironment(const ResourceTypes& types);

}  // namespace heddle::client
