#pragma once

#include <filesystem>
#include <memory>

#include "client/cli/commands.h"
#include "client/cluster.h"

namespace heddle::cli {

// Points to the configuration of the `heddle local` that runs in the foreground, if one does.
std::filesystem::path LocalClusterLink();

// The configuration with which the next function connects.
Result<Configuration> LoadClusterConfig(const CommonOptions& common);

// Connects to the cluster that --conf or the environment names, else to a running `heddle local`,
// else to YARN's default address on this machine.
Result<std::unique_ptr<client::Cluster>> ConnectToCluster(EventLoop& loop,
                                                          const CommonOptions& common);

}  // namespace heddle::cli
