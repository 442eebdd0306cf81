#pragma once

#include <string>

#include "common/config/configuration.h"
#include "common/files.h"

namespace heddle::tool {

// Each gives a line that says what it has done. A store that is written to has to be empty.
Result<std::string> BackUp(const Configuration& config, const fs::path& file);
Result<std::string> Restore(const Configuration& config, const fs::path& file);
// From the other kind of store.
Result<std::string> CopyTo(const Configuration& config, bool zookeeper);

}  // namespace heddle::tool
