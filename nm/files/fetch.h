#pragma once

#include <cstdint>
#include <filesystem>

#include "common/launch_spec.h"
#include "common/result.h"
#include "nm/files/download.h"

namespace heddle::nm {

struct Fetched {
  std::filesystem::path path;  // What the container's link points to.
  uint64_t bytes = 0;
};

// Copies or unpacks a source into an empty folder. It blocks, and a failure names the source.
Result<Fetched> Fetch(const FileSource& source, const std::filesystem::path& folder,
                      const FetchTerms& terms);

}  // namespace heddle::nm
