#pragma once

#include <vector>

#include "common/ids.h"
#include "common/rpc/channel.h"
#include "proto/wire/tracker.pb.h"
#include "tests/bench/world.h"

namespace heddle::bench {

// A node whose containers are reported running in one heartbeat and complete in the next. It
// reports at the interval that the manager sets.
class LoadNode {
 public:
  LoadNode(World& world, int index);

  const NodeId& id() const { return id_; }
  void Register();

  // Aborts the run if the manager has granted more than the node holds.
  void Start(const ContainerId& container);

 private:
  void Beat();

  World& world_;
  int index_;
  NodeId id_;
  rpc::Channel channel_;
  Timer timer_;
  wire::HeartbeatRequest request_;
  std::vector<ContainerId> starting_;
  std::vector<ContainerId> running_;
};

}  // namespace heddle::bench
