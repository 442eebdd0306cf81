#include "nm/containers/janitor.h"

#include <fcntl.h>
#include <glog/logging.h>
#include <sys/file.h>

namespace heddle::nm {

Result<fs::path> Janitor::Claim(const fs::path& directory) {
  HEDDLE_TRY(MakeDirectories(directory));
  HEDDLE_ASSIGN(Descriptor lock, OpenFile(directory, O_RDONLY | O_DIRECTORY));
  if (flock(lock.get(), LOCK_EX | LOCK_NB) != 0) {
    return Invalid("{} is listed twice, or another node manager uses it", directory.string());
  }
  locks_.push_back(std::move(lock));
  return fs::canonical(directory);  // Unpacking refuses to write through any link.
}

Result<Layout> Janitor::TakeOver(const Settings& settings) {
  std::vector<fs::path> local_dirs;
  for (const fs::path& configured : settings.local_dirs) {
    HEDDLE_ASSIGN(const fs::path directory, Claim(configured));
    local_dirs.push_back(directory);
    const fs::path trash = directory / "trash";
    const fs::path heap = trash / std::to_string(Millis(WallTime()));
    HEDDLE_TRY(MakeDirectories(heap));
    for (const char* name : {Layout::kUsers, Layout::kCache}) {
      std::error_code absent;
      fs::rename(directory / name, heap / name, absent);
    }
    Remove(trash);
  }
  for (const fs::path& directory : settings.log_dirs) {
    HEDDLE_TRY(MakeDirectories(directory));
    std::error_code error;
    for (const fs::directory_entry& entry : fs::directory_iterator(directory, error)) {
      if (ParseApplicationId(entry.path().filename().string()))
        Remove(entry.path(), settings.log_retention);
    }
  }
  return Layout(std::move(local_dirs), settings.log_dirs);
}

void Janitor::Remove(const fs::path& path, Duration delay) {
  const Time deadline = deadlines_[path] = SteadyTime() + delay;
  schedule_.emplace(deadline, path);
  RemoveDue();
}

void Janitor::Spare(const fs::path& path) { deadlines_.erase(path); }

void Janitor::RemoveDue() {
  const Time now = SteadyTime();
  while (!schedule_.empty() && schedule_.begin()->first <= now) {
    auto entry = schedule_.extract(schedule_.begin());
    const auto deadline = deadlines_.find(entry.mapped());
    if (deadline == deadlines_.end() || deadline->second != entry.key()) continue;
    deadlines_.erase(deadline);
    worker_.Run([path = std::move(entry.mapped())] {
      if (const Result<> removed = RemoveTree(path); !removed)
        LOG(WARNING) << removed.error().message;
    });
  }
  if (!schedule_.empty()) timer_.After(schedule_.begin()->first - now, [this] { RemoveDue(); });
}

}  // namespace heddle::nm
