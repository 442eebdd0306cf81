#pragma once

#include <map>
#include <string>
#include <vector>

#include "common/jobs/job.h"

namespace heddle::jobs {

// Where a task listens. It is text, so that a dry run can show a stand-in.
struct Endpoint {
  std::string host;  // Empty while the task has no container.
  std::string port;
  std::string ssh_port;
};
// By role, then by index.
using Endpoints = std::vector<std::vector<Endpoint>>;

// Folders within a task's own.
inline constexpr const char* kCodeFolder = "code";
inline constexpr const char* kDataFolder = "data";
inline constexpr const char* kEnvironmentFolder = "environment";
inline constexpr const char* kToolsFolder = ".heddle";

// A task as it is to be started. Its text may hold kWorkDir.
struct TaskPlan {
  std::map<std::string, std::string> variables;
  std::vector<std::string> path;  // To go in front of PATH.
  std::vector<std::string> command;
  std::vector<std::vector<std::string>> before;
  std::vector<std::vector<std::string>> beside;
  wire::Steps steps;
};

// `endpoints` is read only if the job is wired.
TaskPlan PlanTask(const Job& job, const std::string& job_id, const Endpoints& endpoints, int role,
                  int32_t index);

}  // namespace heddle::jobs
