#pragma once

#include "common/resources/resource.h"
#include "common/resources/resource_types.h"
#include "common/result.h"

namespace heddle {

// The sizes that a container may have.
struct Sizing {
  Resource minimum{1024, 1};
  Resource maximum{8192, 4};
  Resource step{1024, 1};    // 0 for a type that is not rounded.
  bool memory_only = false;  // YARN's DefaultResourceCalculator, but devices still count.

  // Refuses a request below zero or above `largest`, which is the maximum or less, and rounds
  // any other up to a size that a container can have.
  Result<Resource> Normalize(const Resource& request, const Resource& largest,
                             const ResourceTypes& types) const;

  // `resource` with 0 for each type that does not count.
  Resource Counted(const Resource& resource, const ResourceTypes& types) const;
};

}  // namespace heddle
