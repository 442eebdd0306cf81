#pragma once

#include <vector>

#include "common/result.h"
#include "rm/scheduler/scheduler.h"

namespace heddle::rm {

// A queue's part of one partition, as `heddle queue list` shows it.
struct QueueRow {
  std::string path;
  std::string label;
  std::string state;  // Open, Closing or Closed.
  std::string order;  // Empty for a parent.
  Resource guarantee;
  Resource cap;
  Resource used;
  double share = 0;  // Its guarantee, as a part of the partition.
  int64_t applications = 0;
};

std::vector<QueueRow> DescribeQueues(const Scheduler& scheduler);

struct Forecast {
  std::vector<QueueRow> queues;
  std::vector<ContainerId> preempted;
};

// What a plan would do to the cluster as it is now, found by running a copy of the scheduler.
Result<Forecast> ForecastPlan(const Scheduler& scheduler, QueuePlan plan);

}  // namespace heddle::rm
