#pragma once

#include <string_view>

namespace heddle::rpc {

// Names a call and its messages, for servers and clients alike.
template <typename Request, typename Response>
struct Method {
  std::string_view protocol;
  std::string_view name;
};

}  // namespace heddle::rpc
