#include "nm/services/token_check.h"

#include <algorithm>

#include "common/files.h"
#include "common/rpc/codec.h"
#include "proto/wire/tokens.pb.h"

namespace heddle::nm {
namespace {

constexpr size_t kKeptKeys = 8;

}  // namespace

void TokenCheck::Keys::Add(SigningKey key) {
  std::erase_if(keys_, [&](const SigningKey& old) { return old.id == key.id; });
  if (keys_.size() == kKeptKeys) keys_.pop_front();
  keys_.push_back(std::move(key));
}

const SigningKey* TokenCheck::Keys::Find(int32_t id) const {
  const auto found = std::ranges::find(keys_, id, &SigningKey::id);
  return found == keys_.end() ? nullptr : &*found;
}

Result<rpc::TokenHolder> TokenCheck::Authenticate(std::string_view identifier) {
  if (node_keys_.empty()) return Fail(Code::kUnavailable, "the node has not registered yet");
  wire::NodeTokenIdentifier message;
  if (!rpc::Parse(identifier, message)) return Invalid("that is not a node token");
  if (FromWire(message.node()) != node_)
    return Invalid("the token is for another node than {}", node_);
  const AttemptId attempt = FromWire(message.attempt());
  const SigningKey* key = node_keys_.Find(message.key_id());
  if (const auto kept = keys_in_use_.find(attempt.application);
      kept != keys_in_use_.end() && kept->second.id == message.key_id()) {
    key = &kept->second;
  }
  if (key == nullptr)
    return Invalid("the token of {} was signed with an unknown or expired key", attempt);
  return rpc::TokenHolder{{message.user(), attempt, key->id},
                          std::string(node_signer_.Sign(*key, identifier))};
}

Result<Ticket> TokenCheck::Redeem(const Token& token, const rpc::Caller& caller, Time now) {
  wire::ContainerTokenIdentifier message;
  const SigningKey* key =
      rpc::Parse(token.identifier, message) ? container_keys_.Find(message.key_id()) : nullptr;
  if (key == nullptr || !container_signer_.Verify(*key, token)) {
    return Fail(Code::kInvalidToken, "the container token is forged, or its key has expired");
  }
  const ContainerId id = FromWire(message.container());
  if (message.node() != ToString(node_))
    return Fail(Code::kInvalidToken, "{} belongs on node {}", id, message.node());
  if (id.application() != caller.attempt.application) {
    return Fail(Code::kInvalidToken, "{} does not belong to {}", id, caller.attempt.application);
  }
  if (!StaysInside(message.user()))
    return Invalid("'{}' cannot name a user's folder", message.user());
  HEDDLE_ASSIGN(ResourceSpec size, FromWire(message.resource(), types_));
  if (const SigningKey* node_key = node_keys_.Find(caller.key_id))
    keys_in_use_[id.application()] = *node_key;
  return Ticket{id,
                message.user(),
                std::move(size),
                message.priority().value(),
                message.request_id(),
                message.created_ms(),
                message.manager_id(),
                FromMillis(message.expiry_ms()) - now,
                message.version(),
                {message.tags().begin(), message.tags().end()}};
}

}  // namespace heddle::nm
