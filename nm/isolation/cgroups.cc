#include "nm/isolation/cgroups.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <optional>
#include <vector>

#include "common/text.h"

namespace heddle::nm {
namespace {

constexpr std::array kControllers = {"memory", "freezer", "cpu", "cpuacct", "pids", "devices"};
constexpr const char* kDaemonGroup = "heddle-daemon";

struct Membership {
  fs::path folder;
  std::string path;
};

std::vector<std::string> LinesOf(const fs::path& file) {
  return SplitList(ReadFile(file).value_or(""), "\n");
}

bool Among(const std::string& word, const std::vector<std::string>& words) {
  return std::ranges::find(words, word) != words.end();
}

// This process's cgroup under a controller of version 1, or without one in the unified tree.
std::optional<Membership> FindOwn(const std::string& controller) {
  std::optional<std::string> path;
  for (const std::string& line : LinesOf("/proc/self/cgroup")) {
    const size_t first = line.find(':') + 1;
    const size_t second = line.find(':', first);
    const std::vector<std::string> controllers = SplitList(line.substr(first, second - first));
    if (controller.empty() ? controllers.empty() : Among(controller, controllers))
      path = line.substr(second + 1);
  }
  // "ID PARENT DEVICE ROOT MOUNT_POINT ... - TYPE SOURCE OPTIONS"
  for (const std::string& line : LinesOf("/proc/self/mountinfo")) {
    const std::vector<std::string> words = SplitList(line, " ");
    if (!path || words.size() < 9 ||
        words[words.size() - 3] != (controller.empty() ? "cgroup2" : "cgroup"))
      continue;
    const fs::path within = fs::path(*path).lexically_relative(words[3]);
    if (!StaysInside(within) ||
        (!controller.empty() && !Among(controller, SplitList(words.back()))))
      continue;
    return Membership{within == "." ? fs::path(words[4]) : words[4] / within,
                      *path == "/" ? "" : *path};
  }
  return std::nullopt;
}

Result<> WriteControl(const fs::path& file, std::string_view value) {
  HEDDLE_ASSIGN(const Descriptor control, OpenFile(file, O_WRONLY));
  return WriteAll(control.get(), value, file);
}

}  // namespace

Result<std::unique_ptr<Cgroups>> Cgroups::Open(const std::string& name) {
  auto cgroups = std::make_unique<Cgroups>();
  if (!FindOwn("memory")) {
    const std::optional<Membership> own = FindOwn("");
    if (!own) return Invalid("no cgroup file system is mounted");
    HEDDLE_TRY(cgroups->OpenUnified(own->folder, own->path, name));
    return cgroups;
  }
  std::set<std::string> paths;
  for (const char* controller : kControllers) {
    const std::optional<Membership> own = FindOwn(controller);
    if (!own) continue;
    HEDDLE_TRY(MakeDirectories(own->folder / name));
    cgroups->bases_[controller] = own->folder / name;
    paths.insert(own->path + "/" + name);
  }
  if (!cgroups->Has("freezer")) return Invalid("the freezer controller is not mounted");
  if (paths.size() == 1) cgroups->path_ = *paths.begin();
  return cgroups;
}

// Apart from the root, a cgroup that hands controllers down may hold no process. So the daemon
// moves to a leaf, where one that its supervisor starts again finds itself too.
Result<> Cgroups::OpenUnified(const fs::path& own, const std::string& path,
                              const std::string& name) {
  if (own.filename() == kDaemonGroup)
    return OpenUnified(own.parent_path(), path.substr(0, path.rfind('/')), name);
  const std::vector<std::string> offered =
      SplitList(ReadFile(own / "cgroup.controllers").value_or(""), " \n");
  if (!Among("memory", offered)) return Invalid("{} has no memory controller", own.string());
  const std::vector<std::string> members = LinesOf(own / "cgroup.procs");
  if (!members.empty() && access((own / "cgroup.type").c_str(), F_OK) == 0) {
    if (members.size() > 1)
      return Invalid(
          "other processes share {}; give the daemon a cgroup of its own, as systemd does with "
          "Delegate=yes",
          own.string());
    HEDDLE_TRY(MakeDirectories(own / kDaemonGroup));
    HEDDLE_TRY(WriteControl(own / kDaemonGroup / "cgroup.procs", "0"));
  }
  unified_ = true;
  path_ = path + "/" + name;
  HEDDLE_TRY(MakeDirectories(own / name));
  bases_["cgroup"] = own / name;
  for (const std::string controller : {"memory", "cpu", "pids"}) {
    if (!Among(controller, offered)) continue;
    for (const fs::path& folder : {own, own / name})
      HEDDLE_TRY(WriteControl(folder / "cgroup.subtree_control", "+" + controller));
    bases_[controller] = own / name;
  }
  return {};
}

// This fails, as it should, while containers run on.
Cgroups::~Cgroups() {
  for (const auto& [controller, base] : bases_) rmdir(base.c_str());
}

std::set<fs::path> Cgroups::Folders(const std::string& group) const {
  std::set<fs::path> folders;
  for (const auto& [controller, base] : bases_) folders.insert(base / group);
  return folders;
}

Result<> Cgroups::Set(const std::string& group, const std::string& file,
                      std::string_view value) const {
  return WriteControl(Folder(file.substr(0, file.find('.')), group) / file, value);
}

uint64_t Cgroups::Get(const std::string& group, const std::string& file,
                      std::string_view key) const {
  const std::string controller = file.substr(0, file.find('.'));
  if (!Has(controller)) return 0;
  const std::vector<std::string> words =
      SplitList(ReadFile(Folder(controller, group) / file).value_or(""), " \n");
  const auto named = std::ranges::find(words, key);
  const size_t position = key.empty() ? 0 : named - words.begin() + 1;
  return position < words.size() ? ParseInteger(words[position]).value_or(0) : 0;
}

}  // namespace heddle::nm
