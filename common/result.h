#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <tl/expected.hpp>
#include <utility>

namespace heddle {

// What went wrong, as finely as a caller needs in order to react. common/rpc/exceptions.cc pairs
// each code with the Java exception that Hadoop's clients expect.
enum class Code : uint8_t {
  kInvalid,
  kNotFound,
  kSystem,       // A disk, a process or a library failed.
  kUnavailable,  // The peer was not reached, or asked for another try.
  kStandby,
  kUnsupported,
  kNotEnabled,
  kAccessDenied,
  kInvalidToken,
  kApplicationNotFound,
  kAttemptNotFound,
  kContainerNotFound,
  kMasterNotRegistered,
  kInvalidMasterRequest,
  kInvalidResourceRequest,
  kInvalidContainer,
  kNodeNotReady,
  kInvalidService,
};

struct Error {
  Code code = Code::kInvalid;
  std::string message;
};

using Failure = tl::unexpected<Error>;

template <typename T = void>
class [[nodiscard]] Result : public tl::expected<T, Error> {
 public:
  using tl::expected<T, Error>::expected;

  // Says where a failure happened: "<context>: <message>".
  Result In(std::string_view context) && {
    if (!*this) this->error().message = fmt::format("{}: {}", context, this->error().message);
    return std::move(*this);
  }
};

template <typename... Args>
Failure Fail(Code code, fmt::format_string<Args...> format, Args&&... args) {
  return Failure(Error{code, fmt::format(format, std::forward<Args>(args)...)});
}

template <typename... Args>
Failure Invalid(fmt::format_string<Args...> format, Args&&... args) {
  return Fail(Code::kInvalid, format, std::forward<Args>(args)...);
}

}  // namespace heddle

#define HEDDLE_JOIN_TOKENS(a, b) a##b
#define HEDDLE_JOIN(a, b) HEDDLE_JOIN_TOKENS(a, b)

// Returns the error of a failed Result from the enclosing function.
#define HEDDLE_TRY(...) \
  if (auto tried = (__VA_ARGS__); !tried) return ::heddle::Failure(std::move(tried.error()))

// The same, and otherwise moves the value into `target`, which may be a declaration.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define HEDDLE_ASSIGN(target, ...)                                              \
  auto HEDDLE_JOIN(tried_, __LINE__) = (__VA_ARGS__);                           \
  if (!HEDDLE_JOIN(tried_, __LINE__))                                           \
    return ::heddle::Failure(std::move(HEDDLE_JOIN(tried_, __LINE__).error())); \
  target = std::move(*HEDDLE_JOIN(tried_, __LINE__))
// NOLINTEND(bugprone-macro-parentheses)
