#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "common/jobs/job.h"

namespace heddle::jobs {

// A group whose resources are still by name, since only a cluster knows its types.
struct NamedGroup {
  GroupSpec spec;
  Role resources;
};

struct JobFile {
  std::vector<Job> jobs;
  std::vector<NamedGroup> groups;
  bool has_queues = false;  // ReadVolcanoQueues reads those.
  std::vector<std::string> warnings;
};

// Reads Submarine experiments, and Volcano's Jobs and PodGroups, as JSON or YAML. A failure lists
// each fault with its line and field.
Result<JobFile> ReadJobFile(const std::filesystem::path& path);

// Reads Submarine's EnvironmentSpec.
Result<wire::Environment> ReadEnvironmentFile(const std::filesystem::path& path,
                                              std::vector<std::string>& warnings);

}  // namespace heddle::jobs
