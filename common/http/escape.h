#pragma once

#include <string>
#include <string_view>

namespace heddle::http {

std::string EscapeHtml(std::string_view text);

// `text` as one segment of a URL's path.
std::string EscapeSegment(std::string_view text);

}  // namespace heddle::http
