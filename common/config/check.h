#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "common/config/configuration.h"

namespace heddle {

// Each entry starts with the file and line that it is about.
struct Findings {
  std::vector<std::string> errors;
  std::vector<std::string> warnings;
};

// Applies the checks that the daemons apply at their start, apart from those that depend on the
// machine, and warns of keys that are misspelt or that Heddle does not honour.
Findings CheckConfiguration(const Configuration& config);

// Checks a configuration folder or a single file. A file with one of the usual names is read
// together with the others beside it.
Findings CheckPath(const std::filesystem::path& path);

}  // namespace heddle
