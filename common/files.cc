#include "common/files.h"

#include <fcntl.h>
#include <pwd.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "common/text.h"

namespace heddle {

Descriptor::~Descriptor() {
  if (fd_ >= 0) close(fd_);
}

Failure SystemFailure(std::string_view action, const fs::path& path) {
  const int cause = errno;
  return Fail(cause == ENOENT ? Code::kNotFound : Code::kSystem, "cannot {} {}: {}", action,
              path.string(), std::generic_category().message(cause));
}

Result<Descriptor> OpenFile(const fs::path& path, int flags, mode_t mode) {
  Descriptor file(open(path.c_str(), flags | O_CLOEXEC, mode));
  if (!file) return SystemFailure("open", path);
  return file;
}

Result<std::string> ReadFile(const fs::path& path, size_t limit) {
  HEDDLE_ASSIGN(const Descriptor file, OpenFile(path, O_RDONLY));
  std::string content;
  std::array<char, 16384> block;
  while (const ssize_t count = read(file.get(), block.data(), block.size())) {
    if (count < 0) return SystemFailure("read", path);
    content.append(block.data(), count);
    if (content.size() > limit) return Invalid("{} is larger than {} bytes", path.string(), limit);
  }
  return content;
}

Result<> WriteFile(const fs::path& path, std::string_view content, mode_t mode) {
  HEDDLE_ASSIGN(const Descriptor file,
                OpenFile(path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW, mode));
  while (!content.empty()) {
    const ssize_t count = write(file.get(), content.data(), content.size());
    if (count < 0) return SystemFailure("write", path);
    content.remove_prefix(count);
  }
  return {};
}

Result<std::string> ReadText(const fs::path& path) {
  HEDDLE_ASSIGN(std::string text, ReadFile(path));
  if (std::ranges::count(text, '\0') > 0) return Invalid("{}:1: not UTF-8 text", path.string());
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  return text;
}

Result<std::vector<Row>> ReadRows(const fs::path& path) {
  HEDDLE_ASSIGN(const std::string text, ReadText(path));
  std::vector<Row> rows;
  std::string_view rest = text;
  for (int number = 1; !rest.empty(); ++number) {
    const std::string_view line = rest.substr(0, rest.find_first_of("\r\n"));
    rest.remove_prefix(line.size());
    rest.remove_prefix(std::min<size_t>(rest.size(), rest.starts_with("\r\n") ? 2 : 1));
    std::vector<std::string> cells = SplitList(line.substr(0, line.find('#')), " \t,;");
    if (!cells.empty())
      rows.push_back({fmt::format("{}:{}", path.string(), number), std::move(cells)});
  }
  return rows;
}

Result<> MakeDirectories(const fs::path& path) {
  std::error_code error;
  fs::create_directories(path, error);
  if (error) return Fail(Code::kSystem, "cannot create {}: {}", path.string(), error.message());
  return {};
}

Result<> RemoveTree(const fs::path& path) {
  std::error_code error;
  fs::remove_all(path, error);
  if (error == std::errc::permission_denied) {
    fs::permissions(path, fs::perms::owner_all, fs::perm_options::add, error);
    for (fs::recursive_directory_iterator entry(path, error), end; !error && entry != end;
         entry.increment(error)) {
      if (!fs::is_directory(entry->symlink_status(error))) continue;
      fs::permissions(entry->path(), fs::perms::owner_all, fs::perm_options::add, error);
    }
    fs::remove_all(path, error);
  }
  if (error) return Fail(Code::kSystem, "cannot remove {}: {}", path.string(), error.message());
  return {};
}

bool StaysInside(const fs::path& name) {
  return !name.empty() && name.is_relative() && name.native().find('\0') == std::string::npos &&
         std::ranges::none_of(name, [](const fs::path& part) { return part == ".."; });
}

fs::path ProgramDirectory() { return fs::read_symlink("/proc/self/exe").parent_path(); }

void RaiseFileLimit() {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
}

std::string AccountName() {
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 16384> buffer;
  getpwuid_r(geteuid(), &entry, buffer.data(), buffer.size(), &found);
  return found != nullptr ? found->pw_name : std::to_string(geteuid());
}

}  // namespace heddle
