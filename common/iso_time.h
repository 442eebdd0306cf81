#pragma once

#include <string>

#include "common/result.h"
#include "common/time.h"

namespace heddle {

// As YARN writes deadlines: 2024-01-31T23:59:59.000+0100.
std::string FormatIsoTime(Time time);
Result<Time> ParseIsoTime(const std::string& text);

}  // namespace heddle
