#pragma once

#include "common/http/http_server.h"
#include "nm/containers/layout.h"

namespace heddle::nm {

// /node/containerlogs/CONTAINER/USER                    a page that lists the container's logs
// /node/containerlogs/CONTAINER/USER/FILE?start=&end=   one of them, as text
// /heddle/v1/logs/APPLICATION                           all of an application's, as JSON
http::Response ServeLogs(const Layout& layout, const http::Request& request);

}  // namespace heddle::nm
