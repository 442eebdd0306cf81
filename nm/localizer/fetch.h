#pragma once

#include <cstdint>
#include <filesystem>

#include "common/launch_spec.h"
#include "common/result.h"

namespace heddle::nm {

struct Fetched {
  std::filesystem::path path;  // What the container's link points to.
  uint64_t bytes = 0;
};

// Copies or unpacks a source into a new folder. It blocks.
Result<Fetched> Fetch(const FileSource& source, const std::filesystem::path& folder,
                      uint64_t max_bytes);

}  // namespace heddle::nm
