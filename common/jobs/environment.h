#pragma once

#include <boost/json/value.hpp>
#include <string_view>

#include "common/result.h"
#include "proto/heddle/job.pb.h"

namespace heddle::jobs {

// Refuses a name that is unfit for a table, and a package or channel that a program could take for
// an option.
Result<> CheckEnvironment(const wire::Environment& environment);

// In the shape of Submarine's EnvironmentSpec, so that it can be read back.
boost::json::object EnvironmentJson(const wire::Environment& environment);

// Whether the version lies within the bounds, both included. An empty bound is none.
Result<> CheckCondaVersion(std::string_view version, std::string_view least,
                           std::string_view greatest);

// Takes any password out of the URL, and refuses what git could take for an option or a command.
Result<> CleanGitSource(wire::GitSource& source);

}  // namespace heddle::jobs
