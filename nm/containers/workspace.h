#pragma once

// A container's folders, and the script that starts it.

#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "common/launch_spec.h"
#include "common/result.h"

namespace heddle::nm {

inline constexpr const char* kLaunchScript = "launch_container.sh";
inline constexpr const char* kTokenFile = "container_tokens";
inline constexpr const char* kScriptOutput = "prelaunch.out";
inline constexpr const char* kScriptErrors = "prelaunch.err";

struct Workspace {
  std::filesystem::path work_dir;
  std::filesystem::path log_dir;
  std::vector<std::filesystem::path> application_dirs = {};
  std::map<std::string, std::filesystem::path> links = {};  // To the fetched files.
  std::string script = {};
  std::string credentials = {};
};

// Refuses file names that lead out of the working directory, and what a shell cannot take.
Result<> CheckLaunchSpec(const LaunchSpec& spec);

// YARN's contract: values and command are shell text within double quotes, and the command is then
// run by a second shell. Variables in `reserved` are the node's to set, and are left out.
std::string LaunchScript(const LaunchSpec& spec, const std::filesystem::path& log_dir,
                         const std::set<std::string>& reserved);

Result<> CreateWorkspace(const Workspace& workspace);

// The exit code, with the ends of the container's error logs.
std::string DescribeFailure(int status, const std::filesystem::path& log_dir);

}  // namespace heddle::nm
