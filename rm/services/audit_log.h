#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "common/files.h"
#include "common/ids.h"
#include "common/rpc/codec.h"

namespace heddle::rm {

// Who has changed what, or was refused: a line of JSON each.
class AuditLog {
 public:
  // Without a file, the lines go to the daemon's log. The file is opened for each line, so that it
  // can be rotated.
  explicit AuditLog(fs::path file) : file_(std::move(file)) {}

  void Record(std::string_view user, std::string_view call, std::string_view target,
              const Result<>& outcome) const;

  template <typename Request>
  static std::string TargetOf(const Request& request) {
    if constexpr (requires { request.submission(); }) {
      return TargetOf(request.submission());
    } else if constexpr (requires { request.id(); }) {
      return ToString(FromWire(request.id()));
    } else if constexpr (requires { request.environment(); }) {
      return request.environment().name();
    } else if constexpr (requires { request.name(); }) {
      return request.name();
    } else if constexpr (requires { request.node(); }) {
      return request.node();
    } else if constexpr (requires { request.changes(); }) {
      return request.changes().empty() ? "" : request.changes(0).path();
    } else {
      return "";
    }
  }

 private:
  fs::path file_;
};

}  // namespace heddle::rm
