#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "common/federation/view.h"

namespace heddle::federation {

// What one application's proxy knows of the sub-clusters.
struct Prospects {
  std::string home;
  std::set<std::string> active;
  std::set<std::string> shunned = {};
  std::set<std::string> timed_out = {};
  std::map<std::string, int64_t> headroom_mb = {};  // Of those that have ever reported it.
};

using Split = std::map<std::string, std::vector<wire::Ask>>;

// Divides the asks of one call between the sub-clusters.
Result<Split> SplitAsks(const Policy& policy, const Resolver& resolver, const Prospects& prospects,
                        const std::vector<wire::Ask>& asks, Random& random);

// Whole shares that add up to `count`. What rounding down leaves over goes by chance.
Result<std::map<std::string, int32_t>> Apportion(int32_t count, const Weights& weights,
                                                 Random& random);

}  // namespace heddle::federation
