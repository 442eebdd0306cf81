#pragma once

#include <fmt/core.h>

#include <compare>
#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>

#include "common/address.h"
#include "common/result.h"

namespace heddle {

struct ApplicationId {
  int64_t cluster_timestamp = 0;
  int32_t number = 0;
  auto operator<=>(const ApplicationId&) const = default;
};

struct AttemptId {
  ApplicationId application;
  int32_t number = 0;
  auto operator<=>(const AttemptId&) const = default;
};

struct ContainerId {
  // The manager's epoch sits above these bits, so that ids stay unique across its restarts.
  static constexpr int kSequenceBits = 40;

  AttemptId attempt;
  int64_t number = 0;

  const ApplicationId& application() const { return attempt.application; }
  int64_t epoch() const { return number >> kSequenceBits; }
  int64_t sequence() const { return number & ((int64_t{1} << kSequenceBits) - 1); }
  auto operator<=>(const ContainerId&) const = default;
};

// A node is known by the address at which it starts containers.
using NodeId = Address;

std::string ToString(const ApplicationId& id);
std::string ToString(const AttemptId& id);
std::string ToString(const ContainerId& id);

Result<ApplicationId> ParseApplicationId(std::string_view text);
Result<ContainerId> ParseContainerId(std::string_view text);

// For boost::hash, whose tables mix the bits further.
inline size_t hash_value(const ApplicationId& id) {
  return (static_cast<size_t>(id.cluster_timestamp) << 24) + static_cast<size_t>(id.number);
}
inline size_t hash_value(const ContainerId& id) {
  const size_t attempt = hash_value(id.application()) * 31 + static_cast<size_t>(id.attempt.number);
  return attempt * 0x9e3779b97f4a7c15 + static_cast<size_t>(id.number);
}

template <typename T>
concept Identifier = std::same_as<T, ApplicationId> || std::same_as<T, AttemptId> ||
                     std::same_as<T, ContainerId> || std::same_as<T, Address>;

}  // namespace heddle

template <heddle::Identifier Id>
struct fmt::formatter<Id> {
  constexpr auto parse(format_parse_context& context) { return context.begin(); }
  auto format(const Id& id, format_context& context) const {
    return fmt::format_to(context.out(), "{}", ToString(id));
  }
};
