// What happens in a task's folder before its command starts. Each step blocks, and runs programs
// with argument vectors, never through a shell.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "common/result.h"
#include "proto/heddle/job.pb.h"

namespace heddle::client {

// Leaves the branch at code/current.
Result<> CheckOut(const wire::GitSource& source);

// Links `environment` to the user's copy on this node, which the first task to need it builds.
Result<> ProvideEnvironment(const wire::Steps& steps);

// Copies the source to `data`.
Result<> StageData(const std::map<std::string, std::string>& variables);

// Runs a program to its end, with `variables` added to ours. With `output`, gives what it printed.
Result<> RunProgram(const std::vector<std::string>& arguments,
                    const std::map<std::string, std::string>& variables = {},
                    std::string* output = nullptr);

// The variables through which heddle-task answers git's question for a user and a password.
inline constexpr const char* kGitUserVariable = "HEDDLE_GIT_USER";
inline constexpr const char* kGitPasswordVariable = "HEDDLE_GIT_PASSWORD";

}  // namespace heddle::client
