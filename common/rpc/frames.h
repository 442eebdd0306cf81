#pragma once

// A connection opens with a preamble. Then both sides send frames: a 32-bit length, followed by
// protobuf messages that each have a varint length in front.

#include <google/protobuf/message_lite.h>

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

#include "common/result.h"

namespace heddle::rpc {

using Message = google::protobuf::MessageLite;

inline constexpr std::string_view kMagic = "hrpc";
inline constexpr char kIpcVersion = 9;
inline constexpr char kSimpleAuthentication = 0;
inline constexpr char kSaslAuthentication = static_cast<char>(0xdf);
inline constexpr size_t kPreambleSize = 7;  // The magic, the version, a class, the authentication.
inline constexpr size_t kLengthSize = 4;

// The call ids of frames that are not calls.
inline constexpr int32_t kRejectionId = -1;
inline constexpr int32_t kContextId = -3;
inline constexpr int32_t kPingId = -4;
inline constexpr int32_t kSaslId = -33;

// The body of the frame at the front of `data`, or nothing if it has not all arrived.
Result<std::optional<std::string_view>> PeekFrame(std::string_view data, size_t limit);

// Takes the next message off the front of a frame's body.
std::optional<std::string_view> TakeMessage(std::string_view& body);
bool TakeMessage(std::string_view& body, Message& into);

void AppendFrame(std::string& out, std::initializer_list<const Message*> messages);

inline bool Parse(std::string_view bytes, Message& into) {
  return into.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()));
}

}  // namespace heddle::rpc
