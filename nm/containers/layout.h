#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "common/ids.h"

namespace heddle::nm {

// Where things go on a node's disks. The names are YARN's, since operators' scripts know them.
class Layout {
 public:
  using Path = std::filesystem::path;
  static constexpr const char* kUsers = "usercache";
  static constexpr const char* kCache = "filecache";

  Layout(std::vector<Path> local_dirs, std::vector<Path> log_dirs)
      : local_dirs_(std::move(local_dirs)), log_dirs_(std::move(log_dirs)) {}

  const std::vector<Path>& local_dirs() const { return local_dirs_; }
  const std::vector<Path>& log_dirs() const { return log_dirs_; }

  // One on each disk.
  std::vector<Path> UserDirs(const std::string& user) const {
    return Beneath(local_dirs_, Path(kUsers) / user);
  }
  std::vector<Path> ApplicationDirs(const std::string& user, const ApplicationId& id) const {
    return Beneath(UserDirs(user), Path("appcache") / ToString(id));
  }
  std::vector<Path> ApplicationLogs(const ApplicationId& id) const {
    return Beneath(log_dirs_, ToString(id));
  }

  // These take the disks in turn.
  Path WorkDir(const std::string& user, const ContainerId& id) const {
    return Pick(ApplicationDirs(user, id.application()), Turn(id)) / ToString(id);
  }
  Path LogDir(const ContainerId& id) const {
    return Pick(ApplicationLogs(id.application()), Turn(id)) / ToString(id);
  }
  Path CacheDir(uint64_t number) const {
    return Pick(local_dirs_, number) / kCache / std::to_string(number);
  }

 private:
  static uint64_t Turn(const ContainerId& id) { return id.sequence() + id.application().number; }
  static Path Pick(const std::vector<Path>& paths, uint64_t turn) {
    return paths[turn % paths.size()];
  }
  static std::vector<Path> Beneath(std::vector<Path> paths, const Path& name) {
    for (Path& path : paths) path /= name;
    return paths;
  }

  std::vector<Path> local_dirs_;
  std::vector<Path> log_dirs_;
};

}  // namespace heddle::nm
