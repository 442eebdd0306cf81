#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "common/io/event_loop.h"
#include "common/launch_spec.h"
#include "nm/containers/container.h"
#include "nm/containers/janitor.h"
#include "nm/containers/layout.h"
#include "nm/localizer/fetch.h"
#include "nm/settings.h"

namespace heddle::nm {

// Fetches each file once for all who may share it: everyone, one user or one application.
class FileCache {
 public:
  using Ready = std::function<void(const Result<fs::path>&)>;

  // A file stays while a lease on it exists.
  using Lease = std::shared_ptr<const void>;

  FileCache(EventLoop& loop, const Settings& settings, const Layout& layout, Janitor& janitor)
      : settings_(settings),
        layout_(layout),
        janitor_(janitor),
        fetchers_(loop, settings.fetch_threads) {}

  // Calls `ready` at once if the file is there.
  Lease Acquire(const FileSource& source, const Ticket& ticket, Ready ready);

  void DropApplication(const ApplicationId& id);

 private:
  using Key = std::pair<std::string, FileSource>;  // By owner first.
  struct Entry {
    fs::path folder;
    std::optional<Fetched> fetched;
    std::vector<Ready> waiting;
    uint64_t last_use = 0;
  };
  using Entries = std::map<Key, std::shared_ptr<Entry>>;

  void Finish(Entries::iterator entry, const Result<Fetched>& fetched);
  void Trim();
  Entries::iterator Drop(Entries::iterator entry);

  const Settings& settings_;
  const Layout& layout_;
  Janitor& janitor_;
  Entries entries_;
  uint64_t uses_ = 0;
  uint64_t bytes_ = 0;
  WorkerPool fetchers_;
};

}  // namespace heddle::nm
