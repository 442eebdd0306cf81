#include "common/iso_time.h"

#include <fmt/chrono.h>

#include <ctime>

#include "common/text.h"

namespace heddle {

std::string FormatIsoTime(Time time) {
  return fmt::format("{:%FT%T}.{:03}+0000", fmt::gmtime(Millis(time) / 1000), Millis(time) % 1000);
}

Result<Time> ParseIsoTime(const std::string& text) {
  std::tm fields{};
  const char* rest = strptime(text.c_str(), "%Y-%m-%dT%H:%M:%S.", &fields);
  const Result<int64_t> millis =
      ParseInteger(std::string_view(rest != nullptr ? rest : "").substr(0, 3));
  if (!millis || std::string_view(rest).size() < 4 ||
      strptime(rest + 3, "%z", &fields) != text.c_str() + text.size()) {
    return Invalid("'{}' is not a time such as 2024-01-31T23:59:59.000+0100", text);
  }
  const int64_t offset = fields.tm_gmtoff;
  return FromMillis((timegm(&fields) - offset) * 1000 + *millis);
}

}  // namespace heddle
