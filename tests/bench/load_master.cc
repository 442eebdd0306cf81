#include "tests/bench/load_master.h"

#include "common/rpc/codec.h"
#include "proto/wire/client.pb.h"
#include "proto/wire/master.pb.h"
#include "tests/bench/load_node.h"

namespace heddle::bench {

Result<Token> LoadMaster::AwaitToken(rpc::Channel& client, const wire::ApplicationId& id) {
  wire::ApplicationRequest about;
  *about.mutable_id() = id;
  for (const Time deadline = SteadyTime() + 1min; SteadyTime() < deadline;) {
    HEDDLE_ASSIGN(const auto response, client.Await(wire::kGetApplication, about));
    const wire::ApplicationReport& report = response.report();
    if (report.has_master_token()) return FromWire(report.master_token());
    if (report.state() >= wire::APPLICATION_FINISHED) return Invalid("{}", report.diagnostics());
    timer_.After(5ms, [] {});
    world_.loop.RunUntil([this] { return !timer_.pending(); });
  }
  return Invalid("the application was not accepted in time");
}

Result<> LoadMaster::Submit(rpc::Channel& client) {
  HEDDLE_ASSIGN(const auto fresh, client.Await(wire::kNewApplication, {}));
  wire::SubmitRequest request;
  wire::Submission& submission = *request.mutable_submission();
  *submission.mutable_id() = fresh.id();
  submission.set_name("load");
  submission.set_unmanaged(true);
  submission.set_max_attempts(1);
  submission.mutable_master();
  if (world_.workload.queues > 1)
    submission.set_queue(fmt::format("q{}", index_ % world_.workload.queues));
  HEDDLE_TRY(client.Await(wire::kSubmit, request));
  HEDDLE_ASSIGN(Token token, AwaitToken(client, fresh.id()));
  rpc::Channel& channel =
      channel_.emplace(world_.loop, rpc::ChannelOptions{.addresses = world_.master_addresses,
                                                        .protocol = wire::kMasterProtocol,
                                                        .token = std::move(token),
                                                        .patience = 2min});
  HEDDLE_TRY(channel.Await(wire::kRegisterMaster, {}));
  return {};
}

void LoadMaster::RegisterAgain() {
  response_id_ = held_ = 0;
  asked_.clear();
  channel_.value().Call(wire::kRegisterMaster, {},
                        [this](const Result<wire::RegisterMasterResponse>& response) {
                          response ? Allocate() : world_.Abort(response.error());
                        });
}

void LoadMaster::Allocate() {
  wire::AllocateRequest request;
  request.set_response_id(response_id_);
  // Each batch has an id of its own, so that its count never crosses a grant that is on its way.
  if (const int count = world_.workload.window - held_ - static_cast<int>(asked_.size());
      count > 0) {
    wire::Ask& ask = *request.add_asks();
    ask.set_request_id(++last_request_);
    ask.mutable_priority()->set_value(1);
    ask.set_location("*");
    ask.set_count(count);
    ToWire(world_.workload.container_size, ResourceTypes(), ask.mutable_resource());
    asked_.insert(asked_.end(), count, Clock::now());
  }
  channel_.value().Call(
      wire::kAllocate, request, [this](const Result<wire::AllocateResponse>& response) {
        if (!response) {
          const bool forgotten =
              world_.fails_over && response.error().code == Code::kMasterNotRegistered;
          forgotten ? RegisterAgain() : world_.Abort(response.error());
          return;
        }
        Take(*response);
        const int64_t interval = world_.workload.master_interval.count();
        const int64_t phase = interval * index_ / world_.workload.applications;
        timer_.After(Duration(interval - (Millis(SteadyTime()) - phase) % interval),
                     [this] { Allocate(); });
      });
}

void LoadMaster::Take(const wire::AllocateResponse& response) {
  ++world_.master_calls;
  response_id_ = response.response_id();
  const Clock::time_point now = Clock::now();
  for (const wire::Container& container : response.granted()) {
    if (asked_.empty() || container.token().password().empty()) {
      world_.Abort({Code::kInvalid, "a grant was not asked for, or has no token"});
      return;
    }
    world_.grant_micros.push_back((now - asked_.front()) / 1us);
    asked_.pop_front();
    ++held_;
    world_.newest_epoch = std::max(world_.newest_epoch, FromWire(container.id()).epoch());
    world_.nodes.at(container.node().host())->Start(FromWire(container.id()));
  }
  for (const wire::ContainerStatus& status : response.completed()) {
    --held_;
    if (status.exit_status() == 0) ++world_.allocations;
  }
}

}  // namespace heddle::bench
