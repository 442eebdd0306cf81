#pragma once

#include <gmock/gmock.h>

#include <map>
#include <ostream>
#include <string>

#include "common/config/configuration.h"
#include "common/files.h"
#include "common/ids.h"
#include "common/resources/resource.h"
#include "common/result.h"

namespace heddle {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::SizeIs;

inline void PrintTo(const Resource& resource, std::ostream* out) {
  for (size_t type = 0; type < resource.size(); ++type)
    *out << (type == 0 ? "<" : ", ") << resource[type];
  *out << ">";
}

template <Identifier Id>
void PrintTo(const Id& id, std::ostream* out) {
  *out << ToString(id);
}

// The value of a result that has to be a success.
template <typename T>
T Must(Result<T> result) {
  if (!result) throw std::runtime_error(result.error().message);
  if constexpr (!std::is_void_v<T>) return std::move(*result);
}

// The error of a result that has to be a failure.
template <typename T>
Error Refusal(const Result<T>& result) {
  if (result) throw std::runtime_error("it succeeded, but should have been refused");
  return result.error();
}

template <typename T>
std::string Why(const Result<T>& result) {
  return Refusal(result).message;
}

using Properties = std::map<std::string, std::string>;
Configuration ConfigOf(const Properties& properties);

class TempDir {
 public:
  TempDir();
  ~TempDir();
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;

  const fs::path& path() const { return path_; }
  fs::path Write(const fs::path& name, std::string_view content) const;

 private:
  fs::path path_;
};

// A folder of the public sample files, or nothing if HEDDLE_CORPUS is not set.
std::optional<fs::path> Corpus(const std::string& folder);

}  // namespace heddle
