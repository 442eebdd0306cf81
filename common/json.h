#pragma once

#include <boost/json/value.hpp>
#include <filesystem>
#include <string>

#include "common/result.h"

namespace heddle {

// A failure names the file and the line.
Result<boost::json::value> ReadJsonFile(const std::filesystem::path& path);

}  // namespace heddle
