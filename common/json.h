#pragma once

#include <boost/json/value.hpp>
#include <filesystem>
#include <functional>
#include <string>

#include "common/result.h"

namespace heddle {

// Users' names and diagnostics may hold any bytes, but JSON has to be UTF-8.
std::string JsonText(const boost::json::value& value);

// Reads values that follow one another, and gives each to `take`.
Result<> ReadJsonValues(const std::filesystem::path& path,
                        const std::function<Result<>(const boost::json::value&)>& take);

// A failure names the file and the line.
Result<boost::json::value> ReadJsonFile(const std::filesystem::path& path);

}  // namespace heddle
