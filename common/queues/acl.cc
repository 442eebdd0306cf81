#include "common/queues/acl.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/text.h"

namespace heddle {

Acl::Acl(std::string_view text) {
  // A value on a line of its own is indented, which must not make its users groups.
  if (text.starts_with('\n') || text.starts_with('\r')) text = Trim(text);
  // The first space parts users from groups, unless it only follows a comma.
  size_t space = text.find(' ');
  while (space != std::string::npos && space > 0 && text[space - 1] == ',')
    space = text.find(' ', space + 1);
  for (std::string& user : SplitList(text.substr(0, space))) users_.insert(std::move(user));
  if (space == std::string::npos) return;
  for (std::string& group : SplitList(text.substr(space))) groups_.insert(std::move(group));
}

std::string Acl::Text() const {
  return users_.contains("*")
             ? "*"
             : fmt::format("{} {}", fmt::join(users_, ","), fmt::join(groups_, ","));
}

bool Acl::Allows(const Identity& identity) const {
  return users_.contains("*") || groups_.contains("*") || users_.contains(identity.user) ||
         std::ranges::any_of(identity.groups,
                             [this](const std::string& group) { return groups_.contains(group); });
}

}  // namespace heddle
