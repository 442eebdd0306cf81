#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace heddle {

// A file that a node fetches before it starts a container.
struct FileSource {
  enum class Type : uint8_t { kArchive = 1, kFile, kPattern };
  enum class Visibility : uint8_t { kPublic = 1, kPrivate, kApplication };

  std::string scheme = "file";
  std::string host = {};
  int32_t port = -1;
  std::string path;
  int64_t size = 0;
  int64_t modified_ms = 0;  // The fetch fails if the file has changed since.
  Type type = Type::kFile;
  Visibility visibility = Visibility::kApplication;
  std::string pattern = {};  // For kPattern: the entries of a jar to unpack.
  auto operator<=>(const FileSource&) const = default;
};

// What to run in a container.
struct LaunchSpec {
  // Shell text, which the node parses twice. ShellCommand makes it from an argument vector.
  std::vector<std::string> command;
  std::map<std::string, std::string> environment = {};
  std::map<std::string, FileSource> files = {};  // By their names in the working directory.
  std::string credentials = {};                  // A file in Hadoop's format.
};

}  // namespace heddle
