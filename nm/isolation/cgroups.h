#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>

#include "common/files.h"

namespace heddle::nm {

// The node's own part of the cgroup tree, of either version. It lies beneath the daemon's cgroup,
// and has a group for each container. The empty name stands for the part itself.
class Cgroups {
 public:
  // A failure says why the daemon cannot have cgroups here.
  static Result<std::unique_ptr<Cgroups>> Open(const std::string& name);
  ~Cgroups();

  bool unified() const { return unified_; }
  bool Has(const std::string& controller) const { return bases_.contains(controller); }

  fs::path Folder(const std::string& controller, const std::string& group) const {
    return bases_.at(controller) / group;
  }
  // One in each hierarchy.
  std::set<fs::path> Folders(const std::string& group) const;
  // As /proc/PID/cgroup shows it, or empty if the hierarchies differ.
  std::string PathOf(const std::string& group) const {
    return path_.empty() ? "" : path_ + "/" + group;
  }

  // A file's name starts with its controller.
  Result<> Set(const std::string& group, const std::string& file, std::string_view value) const;
  Result<> Set(const std::string& group, const std::string& file, int64_t value) const {
    return Set(group, file, std::to_string(value));
  }
  // The number in the file, or the one after `key`. It is 0 if there is none.
  uint64_t Get(const std::string& group, const std::string& file, std::string_view key = "") const;

 private:
  Result<> OpenUnified(const fs::path& own, const std::string& path, const std::string& name);

  bool unified_ = false;
  std::map<std::string, fs::path> bases_;  // By controller.
  std::string path_;
};

}  // namespace heddle::nm
