#pragma once

#include <set>
#include <string>
#include <vector>

#include "common/config/configuration.h"
#include "common/resources/resource_types.h"

namespace heddle {

// A warning for each key that has no effect: one of YARN's that Heddle does not honour, or an
// unknown one, with the key that was probably meant.
std::vector<std::string> AdviseOnKeys(const Configuration& config, const ResourceTypes& types,
                                      const std::set<std::string>& queue_keys);

}  // namespace heddle
