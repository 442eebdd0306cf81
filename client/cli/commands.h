#pragma once

// The commands of `heddle`. Each gives the exit status, or an error for main to print.

#include <cstdint>
#include <string>
#include <vector>

#include "common/result.h"

namespace heddle::cli {

using Status = Result<int>;

struct CommonOptions {
  std::string conf;
  bool json = false;
};

struct LocalOptions {
  int nodes = 1;
  std::string node_resources;
  std::string dir;
  std::vector<std::string> command;
};

struct RunOptions {
  int32_t tasks = 1;
  std::string resources;
  std::string queue = "default";
  std::string name;
  int32_t priority = 0;
  int32_t retries = 0;
  std::vector<std::string> files;
  bool detach = false;
  std::vector<std::string> command;
};

Status RunLocalCluster(const CommonOptions& common, const LocalOptions& options);
Status RunCommand(const CommonOptions& common, const RunOptions& options);

Status ListApplications(const CommonOptions& common);
Status ShowApplication(const CommonOptions& common, const std::string& id);
Status WaitForApplication(const CommonOptions& common, const std::string& id);
Status ShowLogs(const CommonOptions& common, const std::string& id);
Status KillApplication(const CommonOptions& common, const std::string& id);

Status ListNodes(const CommonOptions& common);

Status CheckConfig(const CommonOptions& common, const std::vector<std::string>& paths);
Status ListKeys(const CommonOptions& common);

}  // namespace heddle::cli
