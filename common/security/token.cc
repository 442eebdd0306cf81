#include "common/security/token.h"

#include "proto/wire/types.pb.h"

namespace heddle {

Token FromWire(const wire::Token& token) {
  return {token.identifier(), token.password(), token.kind(), token.service()};
}

void ToWire(const Token& token, wire::Token* out) {
  out->set_identifier(token.identifier);
  out->set_password(token.password);
  out->set_kind(token.kind);
  out->set_service(token.service);
}

}  // namespace heddle
