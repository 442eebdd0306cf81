#pragma once

#include <string>
#include <vector>

#include "common/config/configuration.h"

namespace heddle::tool {

// `words` are the workload, a topology, a count of nodes and their size; all but the first may be
// empty. It gives JSON. Without a folder of its own, `config` gets equal queues for the workload.
Result<std::string> Simulate(Configuration config, const std::vector<std::string>& words);

}  // namespace heddle::tool
