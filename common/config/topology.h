#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>

#include "common/result.h"

namespace heddle {

inline constexpr std::string_view kDefaultRack = "/default-rack";

// The rack of each host, whose name is in lower case.
using RackTable = std::map<std::string, std::string, std::less<>>;

// Reads a file with a host and its rack on each line. No file gives an empty table.
Result<RackTable> ReadRackTable(const std::filesystem::path& path);

}  // namespace heddle
