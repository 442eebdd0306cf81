#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "common/address.h"
#include "common/files.h"
#include "common/io/event_loop.h"
#include "common/io/stream.h"
#include "common/result.h"

namespace heddle::http {

struct Request {
  std::vector<std::string> path;  // Its segments, decoded.
  std::map<std::string, std::string> query;
};

struct Response {
  unsigned status = 200;
  std::string content_type = "text/plain; charset=utf-8";
  std::string body = {};

  // Sent after the body, a block at a time, from the file's current position.
  Descriptor file = Descriptor();
  uint64_t file_bytes = 0;
};

using Handler = std::function<Response(const Request&)>;

// Answers GET requests on the loop's thread.
Result<std::unique_ptr<Listener>> Serve(EventLoop& loop, const Address& address, Handler handler);

}  // namespace heddle::http
