#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "common/io/core_driver.h"
#include "common/io/event_loop.h"
#include "nm/containers/agent.h"
#include "nm/containers/janitor.h"
#include "nm/containers/layout.h"
#include "nm/containers/workspace.h"
#include "nm/isolation/keepers.h"
#include "nm/localizer/file_cache.h"
#include "nm/settings.h"

namespace heddle::nm {

// Runs the core in the daemon, and carries out its effects on disks and processes.
class Runner final : public Effects {
 public:
  struct Hooks {
    Callback report_now;
    std::function<void(const ApplicationId&)> application_gone;
  };

  Runner(EventLoop& loop, const Settings& settings, const Layout& layout, Janitor& janitor);

  // To be called once the node's ports are known, before the first container.
  void Begin(const NodeId& node, int32_t http_port, Hooks hooks);

  // The core, for one event.
  CoreDriver<Agent>::Event Enter() { return driver_.Enter(); }
  const Agent& agent() const { return agent_; }

 private:
  struct Launch {
    Workspace workspace;
    std::vector<std::string> environment;
    std::vector<FileCache::Lease> leases = {};
    size_t awaited = 0;
    Result<> outcome = {};
  };

  void Prepare(const Ticket& ticket, LaunchSpec spec) override;
  void Spawn(const ContainerId& id) override;
  void Terminate(const ContainerId& id) override { keepers_.Terminate(id); }
  void CleanContainer(const ContainerId& id) override;
  void CleanApplication(const ApplicationId& id, const std::string& user) override;
  void ReportNow() override { hooks_.report_now(); }

  std::map<std::string, std::string> NodeVariables(const Ticket& ticket,
                                                   const Workspace& workspace) const;
  void CountFetched(const ContainerId& id);
  void Exited(const ContainerId& id, int status);
  void RemoveWork(const fs::path& path);

  EventLoop& loop_;
  const Settings& settings_;
  const Layout& layout_;
  Janitor& janitor_;
  NodeId node_;
  int32_t http_port_ = 0;
  Hooks hooks_;
  Agent agent_;
  CoreDriver<Agent> driver_;
  FileCache cache_;
  Keepers keepers_;
  std::map<ContainerId, Launch> launches_;
  WorkerPool disk_;
};

}  // namespace heddle::nm
