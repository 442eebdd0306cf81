#pragma once

#include <string>

#include "common/address.h"
#include "common/result.h"

namespace heddle::web {

// Where the proxy connects for a master on `node` that has registered pages at `pages`. A master
// may register anything, so only its own node will do. On loopback, that is this machine.
Result<Address> FindMastersPages(const std::string& node, const Address& pages);

}  // namespace heddle::web
