#pragma once

#include <sys/types.h>

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/result.h"

namespace heddle {

struct SpawnOptions {
  std::vector<std::string> arguments;                        // The first is looked up on PATH.
  std::optional<std::vector<std::string>> environment = {};  // NAME=value; by default, ours.
  std::filesystem::path directory = {};
  std::map<int, int> descriptors =
      {};  // The child's, each from one of ours. It gets no others above 2.
  std::vector<int> blocked_signals = {};
  bool own_session = false;  // Out of reach of the terminal's signals.
};

Result<pid_t> Spawn(const SpawnOptions& options);

// Runs a program to its end and gives what it printed. A status other than 0 is a failure, with the
// end of what it wrote to stderr.
Result<std::string> RunToEnd(SpawnOptions options, std::string_view input = "");

// What a shell would report for a status from waitpid: the exit code, or 128 plus the signal.
int ShellStatus(int wait_status);

}  // namespace heddle
