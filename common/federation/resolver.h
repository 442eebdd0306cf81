#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "common/files.h"

namespace heddle::federation {

// Says which sub-cluster a host is in, and which ones a rack spans. Case does not matter in either.
class Resolver {
 public:
  // Each line is a host, its sub-cluster and its rack. Any other line is skipped, and a file that
  // is missing is empty; each gets a warning.
  static Result<Resolver> Read(const fs::path& file);

  Result<std::string> OfHost(std::string_view host) const;
  Result<std::set<std::string>> OfRack(std::string_view rack) const;
  const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  std::map<std::string, std::string> hosts_;
  std::map<std::string, std::set<std::string>> racks_;
  std::vector<std::string> warnings_;
};

}  // namespace heddle::federation
