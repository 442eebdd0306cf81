#pragma once

#include <vector>

#include "client/cli/commands.h"
#include "client/cli/reserved_ports.h"
#include "client/cli/supervisor.h"
#include "common/config/configuration.h"

namespace heddle::cli {

// The programs of `heddle local`, in the order in which they start.
struct LocalDaemons {
  std::vector<Supervisor::Program> zookeeper;
  std::vector<Supervisor::Program> first_managers;
  std::vector<Supervisor::Program> standbys;
  std::vector<Supervisor::Program> nodes;
  std::vector<Supervisor::Program> routers;
};

// `shared` describes one manager and its nodes on loopback. This adds what clients need to know of
// any others, and gives each daemon the rest on its command line.
Result<LocalDaemons> PlanDaemons(const fs::path& dir, const LocalOptions& options,
                                 Configuration& shared, ReservedPorts& ports);

}  // namespace heddle::cli
