#include <glog/logging.h>

#include <csignal>

#include "common/config/addresses.h"
#include "common/config/keys.h"
#include "common/daemon/daemon.h"
#include "rm/services/records.h"
#include "rm/services/services.h"
#include "state/rocks_store.h"

namespace heddle::rm {
namespace {

Result<std::unique_ptr<state::Store>> OpenStore(SettingsReader& read) {
  if (!read.Boolean(keys::kRecovery)) return std::make_unique<state::MemoryStore>();
  return state::OpenRocksStore(read.Folders(keys::kStateDir).front());
}

Result<> Serve(const Configuration& config) {
  SettingsReader read(config);
  if (read.Boolean(keys::kHighAvailability)) {
    read.Refuse(keys::kHighAvailability.name,
                "heddle-rm has no failover, so two of them would both be active");
  }
  const auto address = [&](const Key& key) {
    return ReadListenAddress(read, key, keys::kManagerHost, keys::kManagerBindHost);
  };
  const Address client_address = address(keys::kClientAddress);
  const Address master_address = address(keys::kSchedulerAddress);
  const Address node_address = address(keys::kTrackerAddress);
  const Address admin_address = address(keys::kAdminAddress);
  const auto max_frame = static_cast<size_t>(read.Integer(keys::kMaxFrame));
  HEDDLE_TRY(read.Finish());
  HEDDLE_ASSIGN(Settings settings, ReadSettings(config));

  HEDDLE_ASSIGN(const std::unique_ptr<state::Store> store, OpenStore(read));
  HEDDLE_ASSIGN(Recovery recovery,
                Recover(*store, settings, WallTime(), read.Boolean(keys::kSkipDamaged)));
  for (const std::string& damage : recovery.damaged)
    LOG(ERROR) << damage << "; starting without it";
  LOG(INFO) << "epoch " << recovery.state.incarnation.epoch << " begins with "
            << recovery.state.applications.size() << " stored applications";

  EventLoop loop;
  Host host(loop, *store, std::move(settings), std::move(recovery.state));
  rpc::Server clients(loop, max_frame);
  rpc::Server masters(loop, max_frame, [&](std::string_view token) {
    return host.mint().AuthenticateMaster(token);
  });
  rpc::Server nodes(loop, max_frame);
  ServeClients(host, clients);
  ServeMasters(host, masters);
  rpc::Server admins(loop, max_frame);
  WorkerPool workers(loop, 2);
  ServeNodes(host, nodes, workers, read.File(keys::kTopologyScript));
  ServeAdmins(host, admins, config);
  HEDDLE_TRY(admins.Listen(admin_address));
  HEDDLE_TRY(nodes.Listen(node_address));
  HEDDLE_TRY(masters.Listen(master_address));
  HEDDLE_TRY(clients.Listen(client_address));
  for (const int signal : {SIGTERM, SIGINT}) loop.OnSignal(signal, [&] { loop.Stop(); });
  LOG(INFO) << "serving clients at " << ToString(client_address);
  AnnounceReady();
  loop.Run();
  if (const std::optional<Error>& failure = host.failure()) return Failure(*failure);
  return {};
}

}  // namespace
}  // namespace heddle::rm

int main(int argc, char** argv) {
  return heddle::RunDaemon(argc, argv, "The resource manager: hands out the cluster's resources.",
                           heddle::Reader::kManager, &heddle::rm::Serve);
}
