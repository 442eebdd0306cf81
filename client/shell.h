#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "common/launch_spec.h"
#include "common/result.h"

namespace heddle::client {

// Shell text that runs exactly these arguments on a Heddle or Hadoop node, with the output in the
// container's logs `stdout` and `stderr`.
std::vector<std::string> ShellCommand(const std::vector<std::string>& arguments);

// One word of a command, and a variable's value, that arrive as exactly this text.
std::string ShellWord(std::string_view word);
std::string ShellValue(std::string_view value);

// A file or folder that every node can read at the same path.
Result<FileSource> LocalFile(const std::filesystem::path& path,
                             FileSource::Type type = FileSource::Type::kFile);

}  // namespace heddle::client
