#pragma once

#include "client/cluster.h"
#include "common/jobs/job.h"
#include "common/resources/resource_types.h"
#include "common/result.h"

namespace heddle::client {

// The application in which the built-in master runs the job, and how that then finds the job.
Result<ApplicationSpec> ApplicationFor(const jobs::Job& job, const ResourceTypes& types);
Result<jobs::Job> JobFromEnvironment(const ResourceTypes& types);

}  // namespace heddle::client
