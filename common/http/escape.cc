#include "common/http/escape.h"

#include <boost/url/encode.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>

#include "common/config/xml.h"

namespace heddle::http {

std::string EscapeHtml(std::string_view text) { return EscapeXml(text); }

std::string EscapeSegment(std::string_view text) {
  return boost::urls::encode(text, boost::urls::unreserved_chars);
}

}  // namespace heddle::http
