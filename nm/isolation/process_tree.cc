#include "nm/isolation/process_tree.h"

#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>
#include <string>

namespace heddle::nm {

std::vector<pid_t> FindDescendants(const std::set<pid_t>& except) {
  std::multimap<pid_t, pid_t> children;
  std::error_code error;
  for (std::filesystem::directory_iterator entry("/proc", error), end; !error && entry != end;
       entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (name.find_first_not_of("0123456789") != std::string::npos) continue;
    // "pid (command) state parent ...", where the command may hold anything.
    std::string stat;
    std::getline(std::ifstream(entry->path() / "stat"), stat, '\0');
    std::istringstream fields(stat.substr(stat.rfind(')') + 1));
    char state = 0;
    pid_t parent = 0;
    if (fields >> state >> parent) children.emplace(parent, std::stoi(name));
  }
  std::vector<pid_t> found{getpid()};
  for (size_t next = 0; next < found.size(); ++next) {
    while (const auto child = children.extract(found[next])) {
      if (!except.contains(child.mapped())) found.push_back(child.mapped());
    }
  }
  found.erase(found.begin());
  return found;
}

}  // namespace heddle::nm
