#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "common/result.h"

namespace heddle {

// A host name or IP address with a port.
struct Address {
  std::string host;
  int32_t port = 0;
  auto operator<=>(const Address&) const = default;
};

std::string ToString(const Address& address);

// Reads "host:port" or "[v6]:port". The port may be left out if there is a default.
Result<Address> ParseAddress(std::string_view text, std::optional<int32_t> default_port = {});

// Whether `host` has only the characters of a host name or IP address.
bool IsHostName(std::string_view host);

}  // namespace heddle
