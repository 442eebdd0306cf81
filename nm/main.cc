#include <glog/logging.h>

#include <clocale>
#include <csignal>

#include "common/daemon/daemon.h"
#include "common/rpc/protocols.h"
#include "nm/logs/log_pages.h"
#include "nm/services/container_service.h"
#include "nm/services/port_finder.h"
#include "proto/heddle/ports.pb.h"

namespace heddle::nm {
namespace {

Result<> Serve(const Configuration& config) {
  std::setlocale(LC_CTYPE, "C.UTF-8");  // libarchive converts entries' names to this.
  HEDDLE_ASSIGN(const Settings settings, ReadSettings(config));
  EventLoop loop;
  Janitor janitor(loop);
  HEDDLE_ASSIGN(const Layout layout, janitor.TakeOver(settings));
  Runner runner(loop, settings, layout, janitor);
  TokenCheck tokens(settings.types);
  Result<> outcome;
  bool stopping = false;
  ManagerLink link(loop, settings, runner, tokens, [&](const Error& error) {
    outcome = Failure(error);
    stopping = true;
  });

  rpc::Server server(loop, settings.max_frame,
                     [&](std::string_view token) { return tokens.Authenticate(token); });
  ServeContainers(server, runner, tokens, link, settings.types);
  PortFinder ports(settings.first_task_port, settings.last_task_port);
  server.Answer(wire::kFindPort,
                [&](const auto&, const auto&, wire::FoundPort& response) -> Result<> {
                  HEDDLE_ASSIGN(const int32_t found, ports.Find());
                  response.set_port(found);
                  return {};
                });
  HEDDLE_ASSIGN(const int32_t port, server.Listen(settings.rpc_address));
  HEDDLE_ASSIGN(const std::unique_ptr<Listener> web,
                http::Serve(loop, settings.web_address, [&](const http::Request& request) {
                  return ServeLogs(layout, request);
                }));
  const NodeId node{settings.host, port};
  tokens.set_node(node);
  runner.Begin(
      node, web->port(),
      {[&] { link.ReportNow(); }, [&](const ApplicationId& id) { tokens.ForgetApplication(id); }});
  for (const int signal : {SIGTERM, SIGINT}) loop.OnSignal(signal, [&] { stopping = true; });
  link.Begin(node, web->port());
  loop.RunUntil([&] { return stopping; });

  LOG(INFO) << "stopping " << runner.agent().containers().size() << " containers, then leaving";
  runner.Enter()->ShutDown();
  loop.RunUntil([&] { return runner.agent().containers().empty(); });
  link.Leave([&] { loop.Stop(); });
  loop.Run();
  return outcome;
}

}  // namespace
}  // namespace heddle::nm

int main(int argc, char** argv) {
  return heddle::RunDaemon(argc, argv, "The node manager: runs containers on this machine.",
                           heddle::Reader::kNode, &heddle::nm::Serve);
}
