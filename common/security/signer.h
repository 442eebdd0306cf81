#pragma once

#include <array>
#include <memory>
#include <string>
#include <string_view>

#include "common/security/token.h"

struct evp_mac_ctx_st;

namespace heddle {

// Computes token passwords as Hadoop does, by HMAC-SHA1. It is quickest when the key stays the
// same.
class Signer {
 public:
  Signer();

  // Valid until the next call.
  std::string_view Sign(const SigningKey& key, std::string_view identifier);

  // Compares in constant time.
  bool Verify(const SigningKey& key, const Token& token);

 private:
  std::unique_ptr<evp_mac_ctx_st, void (*)(evp_mac_ctx_st*)> context_;
  std::string secret_;
  std::array<char, 20> digest_{};
};

std::string RandomBytes(size_t count);

}  // namespace heddle
