#pragma once

#include <compare>
#include <cstdint>
#include <string_view>

#include "common/result.h"

namespace heddle {

// YARN's units are p, n, u, m, none, k, M, G, T, P and Ki to Pi. Case matters.
Result<> CheckUnit(std::string_view unit);

// Exact, then truncated toward zero.
Result<int64_t> ConvertUnits(int64_t value, std::string_view from, std::string_view to);

Result<std::strong_ordering> CompareAmounts(int64_t a, std::string_view a_unit, int64_t b,
                                            std::string_view b_unit);

struct Amount {
  int64_t value = 0;
  std::string_view unit;  // Points into the text, and is not checked.
};

// Splits "4G" or "4 G".
Result<Amount> SplitAmount(std::string_view text);

// Converts an amount that a person wrote, refusing one that would be truncated to nothing.
Result<int64_t> ConvertWritten(const Amount& amount, std::string_view to);

// Reads a Kubernetes quantity such as 100m, 1.5Gi or 2e3, in the unit `to`, rounded up.
Result<int64_t> ParseQuantity(std::string_view text, std::string_view to);

}  // namespace heddle
