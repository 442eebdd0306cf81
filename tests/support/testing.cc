#include "tests/support/testing.h"

#include <cstdlib>

namespace heddle {

Configuration ConfigOf(const Properties& properties) {
  Configuration config;
  for (const auto& [key, value] : properties) config.Set(key, value, "test:1");
  return config;
}

TempDir::TempDir() {
  std::string name = fs::temp_directory_path() / "heddle-test-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw std::runtime_error("cannot create " + name);
  path_ = fs::canonical(name);
}

TempDir::~TempDir() { EXPECT_TRUE(RemoveTree(path_)); }

fs::path TempDir::Write(const fs::path& name, std::string_view content) const {
  Must(MakeDirectories((path_ / name).parent_path()));
  Must(WriteFile(path_ / name, content));
  return path_ / name;
}

std::optional<fs::path> Corpus(const std::string& folder) {
  const std::optional<std::string> root = Variable("HEDDLE_CORPUS");
  if (!root || root->empty()) return std::nullopt;
  return fs::path(*root) / folder;
}

}  // namespace heddle
