// heddle-node-bench CONF_DIR: starts containers one at a time, and prints how long each took from
// the request until its command ran. The last hundred run on until its input ends.

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <functional>
#include <iostream>
#include <vector>

#include "client/cluster.h"
#include "client/master.h"
#include "common/files.h"
#include "common/text.h"

namespace heddle::bench {
namespace {

constexpr size_t kWarmUp = 200;
constexpr size_t kMeasured = 100;

double NowMs() {
  return std::chrono::duration<double, std::milli>(
             std::chrono::system_clock::now().time_since_epoch())
      .count();
}

void Pause(EventLoop& loop, Duration time) {
  Timer timer(loop);
  timer.After(time, [] {});
  loop.RunUntil([&] { return !timer.pending(); });
}

Result<> Measure(const fs::path& folder) {
  EventLoop loop;
  HEDDLE_ASSIGN(const Configuration config, Configuration::Load(folder));
  Pause(loop, 1s);
  HEDDLE_ASSIGN(const auto cluster, client::Cluster::Connect(loop, config));
  HEDDLE_ASSIGN(const ApplicationId id, cluster->Submit({.name = "starts", .master = {}}));
  HEDDLE_ASSIGN(const client::MasterAccess access, cluster->Access(id));
  HEDDLE_ASSIGN(const auto master, client::Master::Register(loop, access));

  std::vector<double> times;
  size_t started = 0;
  Timer poll(loop);
  const fs::path mark = folder / "mark";
  const std::function<void(double)> await_mark = [&](double asked) {
    const Result<double> ran = ParseDecimal(ReadFile(mark).value_or(""));
    if (!ran) {
      poll.After(50ms, [&, asked] { await_mark(asked); });
      return;
    }
    unlink(mark.c_str());
    if (started > kWarmUp) times.push_back(*ran * 1000 - asked);
    if (times.size() < kMeasured) {
      master->Ask({.resource = {}});
      return;
    }
    std::ranges::sort(times);
    std::cout << fmt::format(R"({{"start_p50_ms": {}, "start_p90_ms": {}}})", times[kMeasured / 2],
                             times[kMeasured * 9 / 10])
              << '\n'
              << std::flush;
    std::cin.get();
    master->Finish(0);
  };
  master->Ask({.resource = {}});
  return master->Run({.on_granted =
                          [&](const client::Container& container) {
                            const double asked = NowMs();
                            master->Start(
                                container.id,
                                {{fmt::format(R"(echo \$EPOCHREALTIME >{}; {})", mark.string(),
                                              ++started > kWarmUp ? "exec sleep 1000" : "")}});
                            await_mark(asked);
                          },
                      .on_ended =
                          [&](const ContainerExit& exit) {
                            if (exit.status != 0) master->Finish(1, exit.diagnostics);
                          }});
}

}  // namespace
}  // namespace heddle::bench

int main(int argc, char** argv) {
  const heddle::Result<> outcome = argc == 2 ? heddle::bench::Measure(argv[1])
                                             : heddle::Invalid("usage: heddle-node-bench CONF_DIR");
  if (!outcome) std::cerr << outcome.error().message << '\n';
  return outcome ? 0 : 1;
}
