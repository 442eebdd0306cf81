#include "common/json.h"

#include <algorithm>
#include <boost/json/parser.hpp>

#include "common/files.h"

namespace heddle {

Result<boost::json::value> ReadJsonFile(const std::filesystem::path& path) {
  HEDDLE_ASSIGN(const std::string text, ReadText(path));
  boost::json::parse_options options;
  options.allow_comments = true;
  options.allow_trailing_commas = true;
  boost::json::parser parser({}, options);
  boost::json::error_code error;
  const auto consumed = static_cast<ptrdiff_t>(parser.write(text, error));
  if (!error) return parser.release();
  return Invalid("{}:{}: not valid JSON: {}", path.string(),
                 1 + std::count(text.begin(), text.begin() + consumed, '\n'), error.message());
}

}  // namespace heddle
