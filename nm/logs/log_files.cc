#include "nm/logs/log_files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

namespace heddle::nm {

std::vector<LogFile> ListLogFiles(const fs::path& log_dir) {
  std::vector<LogFile> files;
  std::error_code error;
  if (fs::is_symlink(log_dir, error)) return files;
  for (fs::directory_iterator entry(log_dir, error), end; !error && entry != end;
       entry.increment(error)) {
    struct stat status{};
    if (lstat(entry->path().c_str(), &status) == 0 && S_ISREG(status.st_mode)) {
      files.push_back({entry->path().filename(), static_cast<uint64_t>(status.st_size)});
    }
  }
  std::ranges::sort(files, {}, &LogFile::name);
  return files;
}

Result<LogSlice> OpenLogSlice(const fs::path& log_dir, const std::string& name, int64_t start,
                              std::optional<int64_t> end) {
  const auto missing = [&] { return Fail(Code::kNotFound, "there is no such log file"); };
  if (!StaysInside(name) || name.find('/') != std::string::npos) return missing();
  const Result<Descriptor> folder = OpenFile(log_dir, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
  if (!folder) return missing();
  Descriptor file(
      openat(folder->get(), name.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  struct stat status{};
  if (!file || fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode)) return missing();
  const auto position = [&](int64_t offset) {
    return std::clamp<int64_t>(offset < 0 ? status.st_size + offset : offset, 0, status.st_size);
  };
  const int64_t first = position(start);
  lseek(file.get(), first, SEEK_SET);
  return LogSlice{std::move(file), static_cast<uint64_t>(
                                       std::max(position(end.value_or(INT64_MAX)), first) - first)};
}

}  // namespace heddle::nm
