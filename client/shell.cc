#include "client/shell.h"

#include <sys/stat.h>

#include "common/files.h"

namespace heddle::client {
// A word is read three times: for markers such as {{ and <CPS>, by a shell between double quotes,
// and by the shell that runs it.
std::string ShellWord(std::string_view word) {
  std::string quoted = "'";
  for (const char c : word) {
    if (c == '\'') {
      quoted += R"('\\'')";
    } else if (c == '{' || c == '}' || c == '<') {
      quoted += {c, '\'', '\''};
    } else {
      if (c == '"' || c == '$' || c == '`' || c == '\\') quoted += '\\';
      quoted += c;
    }
  }
  return quoted + "'";
}

std::string ShellValue(std::string_view value) {
  std::string quoted;
  for (const char c : value) {
    if (c == '{' || c == '}' || c == '<') {
      quoted += {'"', '"', c, '"', '"'};
    } else {
      if (c == '"' || c == '$' || c == '`' || c == '\\') quoted += '\\';
      quoted += c;
    }
  }
  return quoted;
}

std::vector<std::string> ShellCommand(const std::vector<std::string>& arguments) {
  std::vector<std::string> words{"exec", "--"};
  for (const std::string& argument : arguments) words.push_back(ShellWord(argument));
  words.emplace_back("1>'<LOG_DIR>/stdout' 2>'<LOG_DIR>/stderr'");
  return words;
}

Result<FileSource> LocalFile(const fs::path& path, FileSource::Type type) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return SystemFailure("read", path);
  fs::path whole = fs::absolute(path).lexically_normal();
  if (!whole.has_filename()) whole = whole.parent_path();
  return FileSource{
      .path = whole, .size = status.st_size, .modified_ms = ModifiedMillis(status), .type = type};
}

}  // namespace heddle::client
