#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "common/config/configuration.h"
#include "common/time.h"

namespace heddle {

// Which hosts may be nodes. Names are in lower case.
struct HostLists {
  std::set<std::string> included;  // If empty, all are.
  std::map<std::string, std::optional<Duration>>
      excluded;  // With the time that each may drain for.

  bool Admits(const std::string& host) const;
};

Result<HostLists> ReadHostLists(const Configuration& config);

}  // namespace heddle
