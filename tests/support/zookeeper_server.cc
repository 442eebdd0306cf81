#include "tests/support/zookeeper_server.h"

#include <sys/wait.h>

#include <csignal>
#include <memory>
#include <string>
#include <utility>

#include "common/config/keys.h"
#include "common/io/spawn.h"
#include "common/io/stream.h"
#include "tests/support/testing.h"

namespace heddle {
namespace {

struct ZooKeeperServer {
  ZooKeeperServer() {
    EventLoop loop;
    port = Must(Listen(loop, {"127.0.0.1", 0}, nullptr))->port();
    const fs::path file = dir.Write(
        "zoo.cfg", fmt::format("clientPortAddress=127.0.0.1\nclientPort={}\ndataDir={}\ntickTime="
                               "2000\nadmin.enableServer=false\nforceSync=no\n",
                               port, dir.path().string()));
    const Descriptor log = Must(MemoryFile());
    pid =
        Must(Spawn({.arguments = {"setpriv", "--pdeathsig=KILL", "java", "-XX:TieredStopAtLevel=1",
                                  "-classpath", "/usr/share/java/zookeeper.jar",
                                  "org.apache.zookeeper.server.ZooKeeperServerMain", file},
                    .descriptors = {{1, log.get()}, {2, log.get()}}}));
  }
  ~ZooKeeperServer() {
    kill(pid, SIGKILL);
    waitpid(pid, nullptr, 0);
  }

  TempDir dir;
  int32_t port = 0;
  pid_t pid = 0;
  int users = 0;
};

}  // namespace

Configuration ZooKeeperConfig() {
  static ZooKeeperServer server;
  const std::string root = fmt::format("/test-{}", ++server.users);
  Configuration config;
  config.Set(keys::kZooKeeper.name, fmt::format("127.0.0.1:{}", server.port));
  config.Set(keys::kStorePath.name, root + "/store");
  config.Set(keys::kFederationPath.name, root + "/federation");
  ConnectToZooKeeper(config);
  return config;
}

// A server that is starting may take a connection and never answer it.
std::shared_ptr<state::ZooKeeper> ConnectToZooKeeper(const Configuration& config) {
  for (int tries = 120;; --tries) {
    Result<std::shared_ptr<state::ZooKeeper>> session =
        state::ZooKeeper::Connect(Must(state::ReadZooKeeperSettings(config)), 1s);
    if (session || tries == 0) return Must(std::move(session));
  }
}

}  // namespace heddle
