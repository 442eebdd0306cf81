#pragma once

#include <functional>
#include <memory>
#include <string>

#include "state/store.h"
#include "state/zookeeper.h"

namespace heddle::state {

// Opens or creates the store beneath `path`, and fences off whoever had it open. A commit is tried
// again while the connection is lost and `may_wait` says so. After a failure it takes no more.
Result<std::unique_ptr<Store>> OpenZooKeeperStore(std::shared_ptr<ZooKeeper> zookeeper,
                                                  const std::string& path,
                                                  std::function<bool()> may_wait);

// All its records at one moment, without disturbing its owner.
Result<Records> ReadZooKeeperStore(ZooKeeper& zookeeper, const std::string& path);

}  // namespace heddle::state
