#pragma once

#include <chrono>
#include <deque>
#include <optional>

#include "common/rpc/channel.h"
#include "common/rpc/protocols.h"
#include "proto/wire/types.pb.h"
#include "tests/bench/world.h"

namespace heddle::bench {

// An unmanaged master that asks for a new container whenever one of its own completes.
class LoadMaster {
 public:
  LoadMaster(World& world, int index) : world_(world), index_(index), timer_(world.loop) {}

  // Runs the loop until the application is accepted and its master is registered.
  Result<> Submit(rpc::Channel& client);

  void Allocate();

 private:
  using Clock = std::chrono::steady_clock;

  Result<Token> AwaitToken(rpc::Channel& client, const wire::ApplicationId& id);
  void RegisterAgain();
  void Take(const wire::AllocateResponse& response);

  World& world_;
  int index_;
  std::optional<rpc::Channel> channel_;
  Timer timer_;
  int32_t response_id_ = 0;
  int64_t last_request_ = 0;
  int held_ = 0;
  std::deque<Clock::time_point> asked_;  // For each container that it waits for.
};

}  // namespace heddle::bench
