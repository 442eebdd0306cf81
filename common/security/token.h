#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace heddle {

namespace wire {
class Token;
}

inline constexpr std::string_view kMasterTokenKind = "YARN_AM_RM_TOKEN";
inline constexpr std::string_view kNodeTokenKind = "NMToken";
inline constexpr std::string_view kContainerTokenKind = "ContainerToken";

struct Token {
  std::string identifier;
  std::string password;  // The signature of the identifier.
  std::string kind = {};
  std::string service = {};
  bool operator==(const Token&) const = default;
};

struct SigningKey {
  int32_t id = 0;
  std::string secret;
  bool operator==(const SigningKey&) const = default;
};

Token FromWire(const wire::Token& token);
void ToWire(const Token& token, wire::Token* out);

}  // namespace heddle
