#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "common/result.h"
#include "rm/scheduler/demand.h"
#include "rm/scheduler/tenant.h"

namespace heddle::rm {

struct Queue {
  struct User {
    Account account;
    int tenants = 0;
  };

  std::string name;
  std::string path;
  std::vector<const Queue*> children;
  Account account;
  std::map<std::string, User> users;
};

// The queues, and what their limits allow.
class QueueTree {
 public:
  explicit QueueTree(double master_share);

  const Queue& root() const { return root_; }
  Result<const Queue*> Find(std::string_view name) const;
  Result<Queue*> FindLeaf(std::string_view name);

  // Hangs an application's account beneath its user's, or takes it away.
  static void Join(Tenant& tenant, Queue& queue);
  static void Leave(Tenant& tenant);

  // Whether the account may have one more container of the class, in a cluster of size `total`.
  bool Admits(const Account& account, const AskClass& ask_class, const Resource& total) const;

  // The limits follow the size of the cluster.
  void ClusterResized() { ReleaseHeld(leaf_.account); }

 private:
  double master_share_;
  Queue root_;
  Queue leaf_;
};

}  // namespace heddle::rm
