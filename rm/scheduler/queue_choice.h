#pragma once

// Which queue an application goes to, and whether it may.

#include <string>

#include "common/queues/acl.h"
#include "common/result.h"
#include "rm/scheduler/queue_tree.h"

namespace heddle::rm {

// Applies the placement rules, and gives a path that Obtain takes.
Result<std::string> ChooseQueue(const QueueTree& queues, const Identity& identity,
                                const std::string& specified, const std::string& name);

// A right on a queue holds for all beneath it.
bool MayAdminister(const Queue& queue, const Identity& identity);
bool MaySubmit(const Queue& queue, const Identity& identity);

// Refuses a queue that is closed or full.
Result<> CheckOpen(const Queue& queue);

}  // namespace heddle::rm
