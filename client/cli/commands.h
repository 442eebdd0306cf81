#pragma once

// The commands of `heddle`. Each gives the exit status, or an error for main to print.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/queues/queue_edits.h"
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
  std::string label;
  int32_t priority = 0;
  int32_t retries = 0;
  std::vector<std::string> files;
  bool detach = false;
  std::vector<std::string> command;
};

struct QueueOptions {
  std::string queue;
  std::string file;
  QueueSettings settings;
  bool dry_run = false;
};

struct NodeOptions {
  std::string node;
  std::optional<int64_t> timeout_seconds;
  std::vector<std::string> words;  // A label, and attributes as NAME=VALUE.
  bool remove = false;
  std::optional<bool> exclusive;
};

Status RunLocalCluster(const CommonOptions& common, const LocalOptions& options);
Status RunCommand(const CommonOptions& common, const RunOptions& options);

Status ListApplications(const CommonOptions& common);
Status ShowApplication(const CommonOptions& common, const std::string& id);
Status WaitForApplication(const CommonOptions& common, const std::string& id);
Status ShowLogs(const CommonOptions& common, const std::string& id);
Status KillApplication(const CommonOptions& common, const std::string& id);

Status ExplainApplication(const CommonOptions& common, const std::string& id);
Status MoveApplication(const CommonOptions& common, const std::string& id,
                       const std::string& queue);

Status ListNodes(const CommonOptions& common);
Status ShowNode(const CommonOptions& common, const NodeOptions& options);
Status DrainNode(const CommonOptions& common, const NodeOptions& options, bool drain);
Status LabelNode(const CommonOptions& common, const NodeOptions& options);

Status ListQueues(const CommonOptions& common);

// Without a kind, it reloads the files.
Status ChangeQueues(const CommonOptions& common, const QueueOptions& options,
                    std::optional<QueueChange::Kind> kind);

Status CheckConfig(const CommonOptions& common, const std::vector<std::string>& paths);
Status ListKeys(const CommonOptions& common);

}  // namespace heddle::cli
