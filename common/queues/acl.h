#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace heddle {

struct Identity {
  std::string user;
  std::vector<std::string> groups = {};  // The primary one first.
};

// Hadoop's access list: "alice,bob ops,dev" names users and then groups, "*" is everyone, and a
// single space is nobody.
class Acl {
 public:
  Acl() = default;
  explicit Acl(std::string_view text);

  bool Allows(const Identity& identity) const;
  std::string Text() const;

 private:
  std::set<std::string> users_;
  std::set<std::string> groups_;
};

}  // namespace heddle
