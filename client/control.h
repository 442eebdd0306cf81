#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "client/cluster.h"
#include "common/queues/queue_edits.h"

namespace heddle::client {

// Why an application waits.
struct Explanation {
  std::string reason;  // One word, for programs.
  std::string summary;
  std::string advice;
  int32_t place = 0;  // Among the waiting applications of its queue, from 1.
  int32_t waiting = 0;
  std::vector<std::pair<std::string, int32_t>> refusals;  // How many nodes, for each cause.
};

// A queue's part of the nodes with one label.
struct QueueReport {
  std::string path;
  std::string label;
  std::string state;
  std::string order;
  Resource guarantee;
  Resource cap;
  Resource used;
  double share = 0;
  int32_t applications = 0;
};

struct QueueOutcome {
  struct Victim {
    ContainerId container;
    std::string queue;
    std::string node;
  };
  std::vector<QueueReport> before;
  std::vector<QueueReport> after;
  std::vector<Victim> victims;  // In a dry run.
  std::vector<std::string> warnings;
};

struct NodeChange {
  std::string node;  // A host, or host:port.
  std::optional<bool> drain = {};
  std::optional<Duration> drain_timeout = {};  // After which what still runs is stopped.
  std::optional<std::string> label = {};       // Empty takes its label away.
  std::optional<bool> exclusive = {};
  std::map<std::string, std::optional<std::string>> attributes = {};  // No value removes one.
};

// The calls that only Heddle's resource manager answers.
class Control {
 public:
  explicit Control(Cluster& cluster) : cluster_(cluster) {}

  Result<Explanation> Explain(const ApplicationId& id);
  Result<std::vector<QueueReport>> Queues();

  // With `reload`, the manager reads its files again first. All of it happens, or none.
  Result<QueueOutcome> ChangeQueues(const std::vector<QueueChange>& changes, bool reload,
                                    bool dry_run);
  Result<> ChangeNode(const NodeChange& change);

 private:
  Cluster& cluster_;
};

}  // namespace heddle::client
