#pragma once

#include "common/resources/resource_types.h"
#include "common/rpc/server.h"
#include "nm/containers/runner.h"
#include "nm/services/manager_link.h"
#include "nm/services/token_check.h"

namespace heddle::nm {

// Adds the calls with which masters start, stop and ask about containers.
void ServeContainers(rpc::Server& server, Runner& runner, TokenCheck& tokens, ManagerLink& link,
                     const ResourceTypes& types);

}  // namespace heddle::nm
