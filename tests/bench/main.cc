// heddle-load: plays nodes and masters against a resource manager on loopback, Heddle's or
// Hadoop's, and prints what it measured as JSON.

#include <gflags/gflags.h>
#include <unistd.h>

#include <algorithm>
#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>
#include <csignal>
#include <ctime>
#include <deque>
#include <future>
#include <iostream>

#include "common/config/addresses.h"
#include "common/config/keys.h"
#include "common/files.h"
#include "common/text.h"
#include "state/zookeeper.h"
#include "tests/bench/load_master.h"
#include "tests/bench/load_node.h"

DEFINE_string(conf, "", "the folder with the resource manager's addresses");
DEFINE_int32(pid, 0, "the resource manager's process, whose CPU time and memory are measured");
DEFINE_string(lease, "",
              "the active manager's node in ZooKeeper; with it, that manager is killed and the "
              "failover timed");
DEFINE_int32(nodes, 2000, "simulated nodes");
DEFINE_int32(slots, 32, "containers that fit on a node");
DEFINE_int32(applications, 200, "simulated masters");
DEFINE_int32(queues, 1, "above 1, applications go to the queues q0, q1, ... in turn");
DEFINE_int32(window, 400, "containers that each master has or waits for");
DEFINE_int32(master_interval_ms, 200, "the time between a master's calls");
DEFINE_int32(warmup_seconds, 10, "load before the measurement");
DEFINE_int32(seconds, 20, "the length of the measurement");

namespace heddle::bench {
namespace {

double CpuSeconds(pid_t pid) {
  clockid_t clock = 0;
  timespec time{};
  if (clock_getcpuclockid(pid, &clock) == 0) clock_gettime(clock, &time);
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / 1e9;
}

Result<int64_t> ResidentBytes(pid_t pid) {
  HEDDLE_ASSIGN(const std::string text, ReadFile(fmt::format("/proc/{}/statm", pid)));
  HEDDLE_ASSIGN(const int64_t pages, ParseInteger(SplitList(text, " ").at(1)));
  return pages * sysconf(_SC_PAGESIZE);
}

Result<> RunFor(World& world, Duration duration) {
  Timer timer(world.loop);
  timer.After(duration, [] {});
  world.loop.RunUntil([&] { return !timer.pending() || !world.outcome; });
  return world.outcome;
}

Result<> ReadAddresses(World& world) {
  HEDDLE_ASSIGN(const Configuration config, Configuration::Load(FLAGS_conf));
  SettingsReader read(config);
  for (const auto& [addresses, key] : {std::pair{&world.client_addresses, &keys::kClientAddress},
                                       {&world.master_addresses, &keys::kSchedulerAddress},
                                       {&world.node_addresses, &keys::kTrackerAddress}}) {
    *addresses = ReadManagerAddresses(read, *key);
    for (const Address& address : *addresses) {
      if (!address.host.starts_with("127.")) read.Refuse(key->name, "load goes to loopback only");
    }
  }
  return read.Finish();
}

Result<boost::json::object> Measure(World& world) {
  HEDDLE_TRY(RunFor(world, std::chrono::seconds(FLAGS_warmup_seconds)));
  world.allocations = world.node_calls = world.master_calls = 0;
  world.grant_micros.clear();
  const double manager_cpu = CpuSeconds(FLAGS_pid);
  const double own_cpu = CpuSeconds(0);
  const Time start = SteadyTime();
  HEDDLE_TRY(RunFor(world, std::chrono::seconds(FLAGS_seconds)));
  HEDDLE_ASSIGN(const int64_t resident, ResidentBytes(FLAGS_pid));
  boost::json::object result{
      {"seconds", std::chrono::duration<double>(SteadyTime() - start).count()},
      {"allocations", world.allocations},
      {"node_calls", world.node_calls},
      {"master_calls", world.master_calls},
      {"manager_cpu_seconds", CpuSeconds(FLAGS_pid) - manager_cpu},
      {"generator_cpu_seconds", CpuSeconds(0) - own_cpu},
      {"manager_resident_bytes", resident}};
  if (world.grant_micros.empty()) return Invalid("nothing was granted");
  std::ranges::sort(world.grant_micros);
  result["grant_micros_p50"] = world.grant_micros[world.grant_micros.size() / 2];
  result["grant_micros_p99"] = world.grant_micros[world.grant_micros.size() * 99 / 100];
  return result;
}

Result<boost::json::object> MeasureFailover(World& world) {
  HEDDLE_TRY(RunFor(world, std::chrono::seconds(FLAGS_warmup_seconds)));
  HEDDLE_ASSIGN(const Configuration config, Configuration::Load(FLAGS_conf));
  HEDDLE_ASSIGN(const state::ZooKeeperSettings settings, state::ReadZooKeeperSettings(config));
  HEDDLE_ASSIGN(const auto zookeeper, state::ZooKeeper::Connect(settings, 10s));
  HEDDLE_ASSIGN(const state::ZooKeeper::Node lease, zookeeper->Get(FLAGS_lease));
  const int64_t old_epoch = world.newest_epoch;
  world.fails_over = true;
  const Time killed = SteadyTime();
  kill(FLAGS_pid, SIGKILL);
  std::future<Time> lost = std::async(std::launch::async, [&] {
    const auto stands = [&](const Result<state::ZooKeeper::Node>& node) {
      return node && node->data == lease.data;
    };
    for (Time seen = SteadyTime();; seen = SteadyTime()) {
      if (!stands(zookeeper->Get(FLAGS_lease, true))) return seen;
      zookeeper->AwaitEvent(1s);
    }
  });
  world.loop.RunUntil([&] { return world.newest_epoch > old_epoch || !world.outcome; });
  const Time granted = SteadyTime();
  HEDDLE_TRY(world.outcome);
  return boost::json::object{{"lease_loss_to_grant_ms", (granted - lost.get()).count()},
                             {"kill_to_grant_ms", (granted - killed).count()}};
}

Result<boost::json::object> RunLoad() {
  World world;
  world.workload = {.nodes = FLAGS_nodes,
                    .applications = FLAGS_applications,
                    .queues = FLAGS_queues,
                    .node_size = {int64_t{1024} * FLAGS_slots, FLAGS_slots},
                    .window = FLAGS_window,
                    .master_interval = Duration(FLAGS_master_interval_ms)};
  HEDDLE_TRY(ReadAddresses(world));
  std::deque<LoadNode> nodes;
  for (int index = 0; index < FLAGS_nodes && world.outcome; ++index) {
    LoadNode& node = nodes.emplace_back(world, index);
    world.nodes[node.id().host] = &node;
    node.Register();
    world.loop.RunUntil([&] { return world.ready + 32 > index || !world.outcome; });
  }
  world.loop.RunUntil([&] { return world.ready == FLAGS_nodes || !world.outcome; });
  HEDDLE_TRY(world.outcome);

  rpc::Channel client(world.loop, {.addresses = world.client_addresses,
                                   .protocol = wire::kClientProtocol,
                                   .user = "load",
                                   .patience = 2min});
  std::deque<LoadMaster> masters;
  for (int index = 0; index < FLAGS_applications; ++index)
    HEDDLE_TRY(masters.emplace_back(world, index).Submit(client));
  for (LoadMaster& master : masters) master.Allocate();
  return FLAGS_lease.empty() ? Measure(world) : MeasureFailover(world);
}

}  // namespace
}  // namespace heddle::bench

int main(int argc, char** argv) {
  gflags::ParseCommandLineFlags(&argc, &argv, true);
  heddle::RaiseFileLimit();
  const heddle::Result<boost::json::object> result = heddle::bench::RunLoad();
  if (!result) {
    std::cerr << "heddle-load: " << result.error().message << '\n';
    return 1;
  }
  std::cout << serialize(*result) << '\n';
  return 0;
}
