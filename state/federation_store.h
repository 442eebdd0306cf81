#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "common/ids.h"
#include "proto/heddle/store.pb.h"
#include "state/zookeeper.h"

namespace heddle::state {

// A federation's members, policies and homes, in ZooKeeper. Its calls block, and may come from any
// thread. It connects when it has to, and a failure to is kUnavailable.
class FederationStore {
 public:
  static Result<std::unique_ptr<FederationStore>> Open(const Configuration& config);

  Result<stored::Federation> Read();

  // Adds or replaces it, as SC_NEW.
  Result<> Register(stored::SubCluster member);
  // Replaces one that has registered, as SC_RUNNING.
  Result<> Heartbeat(stored::SubCluster member);
  // The state has to be a final one. Nothing changes if it has sent a heartbeat since
  // `unless_after`.
  Result<> Deregister(const std::string& id, stored::SubCluster::State state,
                      std::optional<Time> unless_after = {});

  // An invalid one is refused, and the old one stays.
  Result<> SetPolicy(const stored::QueuePolicy& policy);
  Result<> RemovePolicy(const std::string& queue);

  // Gives the home that it has now, which is the old one if it had one.
  Result<std::string> AddHome(const ApplicationId& id, const std::string& home);
  // An unknown application is kApplicationNotFound.
  Result<std::string> FindHome(const ApplicationId& id);
  Result<> RemoveHome(const ApplicationId& id, const std::string& if_it_is);

  // Ends the session until the next call, for a caller that has few.
  void Rest();

 private:
  Result<std::shared_ptr<ZooKeeper>> Session();
  std::string PathOf(const char* table, const std::string& name) const;
  std::string HomePath(const ApplicationId& id) const;
  Result<> Put(const std::string& path, const std::string& bytes);

  ZooKeeperSettings settings_;
  std::string root_;
  std::mutex mutex_;
  std::shared_ptr<ZooKeeper> session_;
};

}  // namespace heddle::state
