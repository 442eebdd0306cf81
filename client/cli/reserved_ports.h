#pragma once

#include <cstdint>
#include <vector>

#include "common/files.h"

namespace heddle::cli {

// Ports that are bound but not listening, so that nothing else takes a daemon's, even while it
// restarts.
class ReservedPorts {
 public:
  // Gives `wanted` if it is free, else any port.
  Result<int32_t> Take(int32_t wanted = 0);

 private:
  std::vector<Descriptor> sockets_;
};

}  // namespace heddle::cli
