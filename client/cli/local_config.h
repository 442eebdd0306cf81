#pragma once

#include <string>
#include <vector>

#include "client/cli/commands.h"
#include "common/files.h"

namespace heddle::cli {

struct LocalConfig {
  fs::path conf_dir;
  std::vector<std::vector<std::string>> node_overrides;  // KEY=VALUE, for each node.
  std::string client_address;

  // Bound but not listening, so that nothing else takes a daemon's port, even while it restarts.
  std::vector<Descriptor> reserved_ports;
};

// Writes `dir`/conf for a cluster on loopback: defaults, overridden by the files in `user_conf`.
Result<LocalConfig> WriteLocalConfig(const fs::path& dir, const std::string& user_conf,
                                     const LocalOptions& options);

}  // namespace heddle::cli
