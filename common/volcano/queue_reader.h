#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "common/queues/queue_edits.h"
#include "common/result.h"

namespace heddle {

// Reads the Queue documents of a Volcano YAML file, parents first. Fields that mean nothing here
// are named in `warnings`.
Result<std::vector<QueueChange>> ReadVolcanoQueues(const std::filesystem::path& path,
                                                   std::vector<std::string>& warnings,
                                                   bool among_others = false);

}  // namespace heddle
