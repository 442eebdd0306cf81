#pragma once

#include <sys/types.h>

#include <set>
#include <vector>

namespace heddle::nm {

// The live descendants of this process, less the children in `except` and their descendants.
std::vector<pid_t> FindDescendants(const std::set<pid_t>& except = {});

}  // namespace heddle::nm
