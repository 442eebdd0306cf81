#pragma once

// Changes that an operator makes to a running cluster's queues. They are stored, and laid over
// what the files say.

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "common/queues/queue_plan.h"

namespace heddle {

// By the names of the flags of `heddle queue`. An empty value gives a setting back to the file.
using QueueSettings = std::map<std::string, std::string>;

struct QueueSettingHelp {
  const char* name;
  const char* help;
};
std::vector<QueueSettingHelp> ListQueueSettings();

struct QueueChange {
  enum class Kind : uint8_t { kCreate = 1, kUpdate, kDelete, kCreateOrUpdate };
  Kind kind = Kind::kUpdate;
  std::string path;
  QueueSettings settings = {};
};

struct QueueEdit {
  bool created = false;
  bool deleted = false;
  QueueSettings settings;
};
using QueueEdits = std::map<std::string, QueueEdit>;  // By path.

// Adds the changes to `edits`, or refuses them all.
Result<QueueEdits> AddChanges(QueueEdits edits, const std::vector<QueueChange>& changes,
                              const QueuePlan& from_files, const ResourceTypes& types);

Result<QueuePlan> ApplyEdits(QueuePlan plan, const QueueEdits& edits, const ResourceTypes& types);

}  // namespace heddle
