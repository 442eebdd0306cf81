#include "nm/services/container_service.h"

#include "common/rpc/codec.h"
#include "common/rpc/container_calls.h"
#include "common/rpc/protocols.h"
#include "proto/wire/tokens.pb.h"

namespace heddle::nm {
namespace {

Result<> StartOne(Runner& runner, TokenCheck& tokens,
                  const wire::StartContainersRequest::Start& start, const rpc::Caller& caller) {
  HEDDLE_ASSIGN(Ticket ticket, tokens.Redeem(FromWire(start.token()), caller, WallTime()));
  LaunchSpec spec = FromWire(start.context());
  HEDDLE_TRY(CheckLaunchSpec(spec));
  return runner.Enter()->Start(std::move(ticket), std::move(spec));
}

void StartAll(Runner& runner, TokenCheck& tokens, const wire::StartContainersRequest& request,
              const rpc::Responder& responder) {
  // A client notices a refusal only under its container's id, so without one the whole call fails.
  std::vector<ContainerId> ids;
  for (const auto& start : request.starts()) {
    wire::ContainerTokenIdentifier identifier;
    if (!rpc::Parse(start.token().identifier(), identifier) || !identifier.has_container()) {
      responder.Refuse({Code::kInvalidToken, "that is not a container token"});
      return;
    }
    ids.push_back(FromWire(identifier.container()));
  }
  wire::StartContainersResponse response;
  for (int index = 0; index < request.starts_size(); ++index) {
    if (const Result<> started =
            StartOne(runner, tokens, request.starts(index), responder.caller())) {
      ToWire(ids[index], response.add_succeeded());
    } else {
      rpc::ToWire(ids[index], started.error(), response.add_failed());
    }
  }
  responder.Reply(response);
}

Result<> CheckOwner(const ContainerId& id, const rpc::Caller& caller) {
  if (id.application() == caller.attempt.application) return {};
  return Invalid("{} does not belong to {}", id, caller.attempt.application);
}

Result<> WriteStatus(const Agent& agent, const ContainerId& id, const ResourceTypes& types,
                     wire::ContainerStatusesResponse& response) {
  if (const auto ended = agent.ended().find(id); ended != agent.ended().end()) {
    wire::ContainerStatus* status = response.add_statuses();
    ToWire(ended->second.exit, status);
    ToWire(ended->second.ticket.size, types, status->mutable_resource());
    return {};
  }
  const auto running = agent.containers().find(id);
  if (running == agent.containers().end())
    return Invalid("Container {} is not handled by this NodeManager", id);
  wire::ContainerStatus* status = response.add_statuses();
  ToWire(id, status->mutable_id());
  status->set_state(wire::CONTAINER_RUNNING);
  status->set_diagnostics("");
  ToWire(running->second.ticket.size, types, status->mutable_resource());
  return {};
}

}  // namespace

void ServeContainers(rpc::Server& server, Runner& runner, TokenCheck& tokens, ManagerLink& link,
                     const ResourceTypes& types) {
  server.On(wire::kStartContainers,
            [&](const wire::StartContainersRequest& request, const rpc::Responder& responder) {
              link.WhenNotRegistering([&runner, &tokens, request, responder] {
                StartAll(runner, tokens, request, responder);
              });
            });
  server.Answer(wire::kStopContainers,
                [&](const wire::ContainerList& request, const rpc::Caller& caller,
                    wire::StopContainersResponse& response) -> Result<> {
                  for (const wire::ContainerId& each : request.ids()) {
                    const ContainerId id = FromWire(each);
                    Result<> stopped = CheckOwner(id, caller);
                    if (stopped) stopped = runner.Enter()->Stop(id);
                    if (stopped) {
                      *response.add_succeeded() = each;
                    } else {
                      rpc::ToWire(id, stopped.error(), response.add_failed());
                    }
                  }
                  return {};
                });
  server.Answer(wire::kUpdateContainers,
                [&](const wire::UpdateContainersRequest& request, const rpc::Caller& caller,
                    wire::StopContainersResponse& response) -> Result<> {
                  for (const wire::Token& token : request.tokens()) {
                    HEDDLE_ASSIGN(const Ticket ticket,
                                  tokens.Redeem(FromWire(token), caller, WallTime()));
                    if (const Result<> resized =
                            runner.Enter()->Resize(ticket.id, ticket.size, ticket.version)) {
                      ToWire(ticket.id, response.add_succeeded());
                    } else {
                      rpc::ToWire(ticket.id, resized.error(), response.add_failed());
                    }
                  }
                  return {};
                });
  server.Answer(wire::kGetStatuses,
                [&](const wire::ContainerList& request, const rpc::Caller& caller,
                    wire::ContainerStatusesResponse& response) -> Result<> {
                  for (const wire::ContainerId& each : request.ids()) {
                    const ContainerId id = FromWire(each);
                    Result<> written = CheckOwner(id, caller);
                    if (written) written = WriteStatus(runner.agent(), id, types, response);
                    if (!written) rpc::ToWire(id, written.error(), response.add_failed());
                  }
                  return {};
                });
}

}  // namespace heddle::nm
