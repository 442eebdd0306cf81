#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace heddle {

// A configuration key that Heddle honours. Making one adds it to AllKeys(), from which the checks
// and the reference in docs/ are derived.
struct Key {
  enum class Kind : uint8_t { kText, kBoolean, kInteger, kDecimal, kAddress };
  struct Range {
    int64_t lowest = 0;
    int64_t highest = int64_t{1} << 42;  // Over a century, in milliseconds.
  };

  Key(std::string_view name, Kind kind, std::string_view fallback, std::string_view help);
  Key(std::string_view name, Range range, std::string_view fallback, std::string_view help);

  std::string_view name;
  Kind kind;
  Range range;
  std::string_view fallback;  // The default, which may use ${...}.
  std::string_view help;
};

const std::vector<const Key*>& AllKeys();
const Key* FindKey(std::string_view name);

// The key that replaced a deprecated one; any other as it is.
std::string_view CurrentKeyName(std::string_view name);

}  // namespace heddle
