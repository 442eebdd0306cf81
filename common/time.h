#pragma once

#include <chrono>
#include <cstdint>

namespace heddle {

using namespace std::chrono_literals;

using Duration = std::chrono::milliseconds;
using Time = std::chrono::sys_time<Duration>;

constexpr int64_t Millis(Time time) { return time.time_since_epoch().count(); }
constexpr Time FromMillis(int64_t millis) { return Time(Duration(millis)); }

// The time of day, for tokens and reports.
inline Time WallTime() {
  return std::chrono::time_point_cast<Duration>(std::chrono::system_clock::now());
}

// The time of day at the first call, advanced steadily since. Deadlines use it, so that setting
// the machine's clock does not expire every node at once.
inline Time SteadyTime() {
  using std::chrono::steady_clock;
  static const auto offset =
      std::chrono::system_clock::now().time_since_epoch() - steady_clock::now().time_since_epoch();
  return Time(
      std::chrono::duration_cast<Duration>(steady_clock::now().time_since_epoch() + offset));
}

}  // namespace heddle
