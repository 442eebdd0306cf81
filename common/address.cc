#include "common/address.h"

#include <algorithm>
#include <cctype>

#include "common/text.h"

namespace heddle {

std::string ToString(const Address& address) {
  if (address.host.find(':') != std::string::npos) {
    return fmt::format("[{}]:{}", address.host, address.port);
  }
  return fmt::format("{}:{}", address.host, address.port);
}

Result<Address> ParseAddress(std::string_view text, std::optional<int32_t> default_port) {
  text = Trim(text);
  std::string_view host = text;
  Result<int64_t> port = default_port.value_or(-1);
  if (const size_t colon = text.rfind(':'); colon != std::string::npos && !text.ends_with(']')) {
    host = text.substr(0, colon);
    port = ParseInteger(text.substr(colon + 1));
  }
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  if (!IsHostName(host) || !port || *port < 0 || *port > UINT16_MAX) {
    return Invalid("'{}' is not an address of the form host:port", text);
  }
  return Address{std::string(host), static_cast<int32_t>(*port)};
}

bool IsHostName(std::string_view host) {
  const auto allowed = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '.' || c == '-' || c == '_' || c == ':';
  };
  return !host.empty() && host.size() <= 255 && host[0] != '-' &&
         std::ranges::all_of(host, allowed);
}

}  // namespace heddle
