#pragma once

#include "nm/settings.h"

namespace heddle::nm {

// Puts the node manager's parts together, takes up what an earlier run has left, and serves until a
// signal or the manager says to stop.
Result<> RunNode(const Settings& settings);

}  // namespace heddle::nm
