#pragma once

#include <filesystem>
#include <map>
#include <vector>

#include "common/files.h"
#include "common/io/event_loop.h"
#include "common/result.h"
#include "nm/containers/layout.h"
#include "nm/settings.h"

namespace heddle::nm {

// Removes folders off the loop's thread, at once or later.
class Janitor {
 public:
  explicit Janitor(EventLoop& loop) : timer_(loop), worker_(loop, 1) {}

  // Makes the node's folders and locks them against a second node manager. What an earlier run
  // left in them goes: its work at once, its logs after the retention time.
  Result<Layout> TakeOver(const Settings& settings);

  void Remove(const fs::path& path, Duration delay = 0s);

  // An application that turns out to be still running keeps its logs.
  void Spare(const fs::path& path);

 private:
  Result<fs::path> Claim(const fs::path& directory);
  void RemoveDue();

  std::vector<Descriptor> locks_;
  std::map<fs::path, Time> deadlines_;
  std::multimap<Time, fs::path> schedule_;
  Timer timer_;
  WorkerPool worker_;
};

}  // namespace heddle::nm
