#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "nm/containers/container.h"
#include "nm/containers/janitor.h"
#include "nm/isolation/isolator.h"
#include "nm/localizer/file_cache.h"
#include "nm/node_store.h"

namespace heddle::nm {

// Makes containers ready to run: their accounts, folders, scripts and files.
class Preparer {
 public:
  // With the exit status that a failure gives.
  using Done = std::function<void(const Result<>&, int32_t status)>;

  Preparer(EventLoop& loop, const Settings& settings, const Layout& layout, Janitor& janitor,
           FileCache& cache, NodeStore& store)
      : loop_(loop),
        settings_(settings),
        layout_(layout),
        janitor_(janitor),
        cache_(cache),
        store_(store),
        disk_(loop, 2) {}

  // Variables that every container gets, and cannot change.
  void SetNodeVariables(std::map<std::string, std::string> variables) {
    variables_ = std::move(variables);
  }

  // Takes up the stored launches, and gives what each container was started with.
  Result<std::map<ContainerId, LaunchSpec>> Recover(
      const std::map<ContainerId, Container>& containers);

  // The spec has passed CheckLaunchSpec and ReadImage.
  void Prepare(const Ticket& ticket, LaunchSpec spec, Done done);
  Guest GuestFor(const Container& container) const;
  void Release(const ContainerId& id);

 private:
  struct Launch {
    Workspace workspace;
    std::optional<Image> image;
    int64_t wanted_memory_mb = 0;
    std::vector<FileCache::Lease> leases;
  };

  // Until it is prepared.
  struct Progress {
    Ticket ticket;
    LaunchSpec spec;
    Done done;
    std::map<std::string, fs::path> links = {};
    size_t awaited = 0;
    Result<> outcome = {};
  };

  Launch& Begin(const ContainerId& id, const LaunchSpec& spec);
  std::map<std::string, std::string> VariablesFor(const Ticket& ticket,
                                                  const Workspace& workspace) const;
  void FetchFiles(const std::shared_ptr<Progress>& progress);
  void CountFetched(const std::shared_ptr<Progress>& progress);
  void Finish(const Progress& progress, const Result<>& outcome);
  void Store(const Progress& progress, const Workspace* workspace);

  EventLoop& loop_;
  const Settings& settings_;
  const Layout& layout_;
  Janitor& janitor_;
  FileCache& cache_;
  NodeStore& store_;
  std::map<std::string, std::string> variables_;
  std::map<ContainerId, Launch> launches_;
  WorkerPool disk_;
};

}  // namespace heddle::nm
