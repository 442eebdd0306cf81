#pragma once

#include <memory>

#include "common/config/configuration.h"
#include "state/zookeeper.h"

namespace heddle {

// Debian's ZooKeeper on loopback. It starts at the first call, and ends with the tests. Each call
// gives a configuration whose paths in it are new.
Configuration ZooKeeperConfig();

std::shared_ptr<state::ZooKeeper> ConnectToZooKeeper(const Configuration& config);

}  // namespace heddle
