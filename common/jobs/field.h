#pragma once

#include <yaml-cpp/yaml.h>

#include <filesystem>
#include <functional>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "common/result.h"

namespace heddle::jobs {

// A value in a YAML or JSON file, which may be absent. A bad one gives a harmless stand-in and is
// remembered with its line and path, so that a reader goes straight through and is checked once.
// Names match in any letter case.
class Field {
 public:
  struct Findings {
    std::string file;
    std::vector<std::string> errors = {};
    std::vector<std::string> warnings = {};
    int64_t visits = 0;
  };
  using Names = std::initializer_list<std::string_view>;

  Field(const YAML::Node& node, std::string path, int line, Findings& findings);

  bool present() const { return node_.IsDefined() && !node_.IsNull(); }
  bool is_list() const { return present() && node_.IsSequence(); }
  Field operator[](std::string_view name) const;

  std::string Text(std::string_view fallback = "") const;
  int32_t Integer(int32_t fallback, int32_t least, int32_t most) const;
  bool Boolean(bool fallback) const;
  // The position of its text among `choices`, or -1. `what` begins the complaint about any other.
  int Choice(const std::vector<std::string>& choices, std::string_view what) const;
  std::vector<Field> List() const;
  std::vector<std::string> Texts() const;
  std::vector<std::pair<std::string, Field>> Entries() const;

  // Warns of each field beneath it that is not among `known`.
  void Expect(Names known) const;
  void Refuse(std::string_view cause) const;
  void Warn(std::string_view cause) const;

  template <typename T>
  T Accept(Result<T> result) const {
    if (!result) Refuse(result.error().message);
    if constexpr (!std::is_void_v<T>) return std::move(result).value_or(T());
  }

 private:
  Field Child(const YAML::Node& node, std::string path, const YAML::Node& marked) const;
  void AddEntries(const YAML::Node& map, int depth,
                  std::vector<std::pair<std::string, Field>>& entries) const;
  std::string Describe(std::string_view cause) const;

  // Assigning to a YAML::Node would change the document.
  const YAML::Node node_;
  std::string path_;
  int line_;
  Findings* findings_;
};

// Calls `read` with each document of the file, and fails with every error that it left.
Result<> ReadDocuments(const std::filesystem::path& path, std::vector<std::string>& warnings,
                       const std::function<void(const Field&)>& read);

}  // namespace heddle::jobs
