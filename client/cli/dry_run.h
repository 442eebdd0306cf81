#pragma once

#include <vector>

#include "common/jobs/job_file.h"
#include "common/queues/queue_edits.h"

namespace heddle::cli {

// Prints what a job file would do, with stand-ins for what only a cluster knows.
void PrintDryRun(const jobs::JobFile& file, const std::vector<QueueChange>& queues, bool as_json);

}  // namespace heddle::cli
