#pragma once

#include <sys/types.h>

#include <cstdint>
#include <filesystem>
#include <string>

#include "common/result.h"

namespace heddle::nm {

struct UnpackOptions {
  uint64_t max_bytes = 0;
  mode_t file_mode = 0500;
  mode_t folder_mode = 0700;
  std::string pattern = {};  // If set, only entries whose whole names match it.
};

// Whether YARN takes a file of this name for an archive.
bool IsArchiveName(const std::filesystem::path& name);

// Unpacks a zip, jar or tar file into a folder whose path holds no links, and gives the bytes
// written. No entry can write outside that folder.
Result<uint64_t> Unpack(const std::filesystem::path& file, const std::filesystem::path& folder,
                        const UnpackOptions& options);

}  // namespace heddle::nm
