#include "tests/bench/load_node.h"

#include "common/rpc/codec.h"
#include "common/rpc/protocols.h"
#include "common/version.h"

namespace heddle::bench {

LoadNode::LoadNode(World& world, int index)
    : world_(world),
      index_(index),
      id_{fmt::format("127.{}.{}.{}", 1 + index / 62500, index / 250 % 250, 1 + index % 250), 8041},
      channel_(world.loop, {.addresses = world.node_addresses,
                            .protocol = wire::kTrackerProtocol,
                            .user = "yarn",
                            .patience = 2min}),
      timer_(world.loop) {
  ToWire(id_, request_.mutable_status()->mutable_node());
  request_.mutable_status()->mutable_health()->set_healthy(true);
  request_.mutable_status()->mutable_health()->set_report("");
}

void LoadNode::Register() {
  wire::RegisterNodeRequest request;
  ToWire(id_, request.mutable_node());
  request.set_http_port(8042);
  ToWire(world_.workload.node_size, ResourceTypes(), request.mutable_capacity());
  request.mutable_version()->assign(kWireVersion);
  request_.mutable_status()->set_response_id(0);
  request_.mutable_status()->clear_containers();
  *request.mutable_status() = request_.status();
  for (const ContainerId& container : running_) {
    wire::HeldContainer& held = *request.add_containers();
    ToWire(container, held.mutable_id());
    held.set_state(wire::CONTAINER_RUNNING);
    held.mutable_priority()->set_value(1);
    ToWire(world_.workload.container_size, ResourceTypes(), held.mutable_resource());
  }
  channel_.Call(wire::kRegisterNode, request,
                [this](const Result<wire::RegisterNodeResponse>& response) {
                  if (!response || response->action() != wire::CONTINUE) {
                    world_.Abort(response ? Error{Code::kInvalid, response->diagnostics()}
                                          : response.error());
                    return;
                  }
                  *request_.mutable_container_key() = response->container_key();
                  *request_.mutable_node_key() = response->node_key();
                  ++world_.ready;
                  Beat();
                });
}

void LoadNode::Start(const ContainerId& container) {
  starting_.push_back(container);
  Resource held;
  held.AddSaturating(world_.workload.container_size,
                     static_cast<int64_t>(starting_.size() + running_.size()));
  if (!held.FitsIn(world_.workload.node_size))
    world_.Abort({Code::kInvalid, fmt::format("node {} is overfilled", id_)});
}

void LoadNode::Beat() {
  wire::NodeStatus& status = *request_.mutable_status();
  status.clear_containers();
  for (const ContainerId& container : running_)
    ToWire(ContainerExit{container, 0, ""}, status.add_containers());
  running_.clear();
  running_.swap(starting_);
  for (const ContainerId& container : running_) {
    wire::ContainerStatus& entry = *status.add_containers();
    ToWire(container, entry.mutable_id());
    entry.set_state(wire::CONTAINER_RUNNING);
  }
  channel_.Call(wire::kHeartbeat, request_,
                [this](const Result<wire::HeartbeatResponse>& response) {
                  if (world_.fails_over && response && response->action() == wire::REGISTER_AGAIN) {
                    Register();
                    return;
                  }
                  if (!response || response->action() != wire::CONTINUE) {
                    world_.Abort(response ? Error{Code::kInvalid, response->diagnostics()}
                                          : response.error());
                    return;
                  }
                  ++world_.node_calls;
                  request_.mutable_status()->set_response_id(response->response_id());
                  // Nodes keep their phases, which are spread evenly over the interval.
                  const int64_t interval = response->interval_ms();
                  const int64_t phase = interval * index_ / world_.workload.nodes;
                  timer_.After(Duration(interval - (Millis(SteadyTime()) - phase) % interval),
                               [this] { Beat(); });
                });
}

}  // namespace heddle::bench
