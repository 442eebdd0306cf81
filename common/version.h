#pragma once

#include <string_view>

namespace heddle {

inline constexpr std::string_view kVersion = "0.1.0";

// Hadoop's daemons refuse a peer below a configurable version, so Heddle names the one it speaks.
inline constexpr std::string_view kWireVersion = "3.4.2";

}  // namespace heddle
