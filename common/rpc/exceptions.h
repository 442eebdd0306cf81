#pragma once

#include <string_view>

#include "common/result.h"

namespace heddle::rpc {

// A Hadoop client decides from the exception's class whether to retry, fail over or give up.
std::string_view ExceptionName(Code code);
Code CodeOfException(std::string_view name);

}  // namespace heddle::rpc
