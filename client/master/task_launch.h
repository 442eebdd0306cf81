#pragma once

#include "common/jobs/wiring.h"
#include "common/launch_spec.h"

namespace heddle::client {

// What a node needs in order to start a task of the role.
LaunchSpec LaunchFor(const jobs::Job& job, const jobs::Role& role, const jobs::TaskPlan& plan);

}  // namespace heddle::client
