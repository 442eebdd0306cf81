#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "common/result.h"

struct sasl_conn;

namespace heddle::rpc {

inline constexpr std::string_view kTokenMethod = "TOKEN";
inline constexpr std::string_view kDigestMechanism = "DIGEST-MD5";
inline constexpr std::string_view kSaslServerName = "default";

std::string ToBase64(std::string_view bytes);
Result<std::string> FromBase64(std::string_view text);

struct SaslDisposer {
  void operator()(sasl_conn* connection) const;
};

// The server's side of token authentication, by Cyrus SASL's DIGEST-MD5.
class SaslServer {
 public:
  // From a token's identifier to its password.
  using PasswordLookup = std::function<Result<std::string>(std::string_view identifier)>;

  Result<std::string> Challenge();

  // Checks the client's response, and gives the proof that the server knows the password too.
  Result<std::string> Verify(std::string_view response, const PasswordLookup& lookup);

 private:
  std::unique_ptr<sasl_conn, SaslDisposer> connection_;
};

class SaslClient {
 public:
  Result<std::string> Respond(std::string_view identifier, std::string_view password,
                              std::string_view challenge);
  Result<> Verify(std::string_view proof);

 private:
  std::unique_ptr<sasl_conn, SaslDisposer> connection_;
};

}  // namespace heddle::rpc
