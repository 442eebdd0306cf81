#pragma once

#include <string>
#include <vector>

#include "client/cli/commands.h"
#include "client/cli/local_daemons.h"
#include "common/files.h"

namespace heddle::cli {

struct LocalConfig {
  fs::path conf_dir;
  std::string client_address;
  std::string web_address;
  ReservedPorts ports;
  LocalDaemons daemons;
};

// Writes `dir`/conf for a cluster on loopback: defaults, overridden by the files in `user_conf`.
Result<LocalConfig> WriteLocalConfig(const fs::path& dir, const std::string& user_conf,
                                     const LocalOptions& options);

}  // namespace heddle::cli
