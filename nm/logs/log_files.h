#pragma once

// Reads the files in a container's log folder. The container can put anything there, so links are
// not followed and only plain files count.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/files.h"
#include "common/result.h"

namespace heddle::nm {

struct LogFile {
  std::string name;
  uint64_t size = 0;
};

// In the order of their names.
std::vector<LogFile> ListLogFiles(const fs::path& log_dir);

struct LogSlice {
  Descriptor file;  // Positioned at the start.
  uint64_t bytes = 0;
};

// A negative offset counts from the end.
Result<LogSlice> OpenLogSlice(const fs::path& log_dir, const std::string& name, int64_t start,
                              std::optional<int64_t> end);

}  // namespace heddle::nm
