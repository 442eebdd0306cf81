#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/address.h"
#include "common/config/configuration.h"
#include "common/config/key.h"
#include "common/result.h"
#include "common/time.h"

namespace heddle {

// Reads typed values. A bad one gives a harmless stand-in and is remembered with its file and
// line, so that a whole group of settings is read first and checked once.
class SettingsReader {
 public:
  explicit SettingsReader(const Configuration& config) : config_(config) {}

  std::string Text(const Key& key) { return Text(key.name).value_or(""); }
  bool Boolean(const Key& key);
  int64_t Integer(const Key& key);
  double Decimal(const Key& key);
  Duration Milliseconds(const Key& key) { return Duration(Integer(key)); }
  Duration Seconds(const Key& key) { return std::chrono::seconds(Integer(key)); }
  Address HostAndPort(const Key& key) { return HostAndPort(key, key.name).value_or(Address()); }
  std::vector<std::string> List(const Key& key) { return List(key.name); }

  // A list of folders, which may be written as file:// URLs. They are made absolute.
  std::vector<std::filesystem::path> Folders(const Key& key);

  // A file, relative to the configuration folder. Empty if the key is unset.
  std::filesystem::path File(const Key& key);

  // The same, and also empty if there is no such file, as Hadoop has it for lists of hosts.
  std::filesystem::path OptionalFile(const Key& key);

  // For keys whose names are put together at run time. They give nothing if the key is unset.
  std::optional<std::string> Text(std::string_view name);
  std::optional<bool> Boolean(std::string_view name);
  std::optional<int64_t> Integer(std::string_view name, Key::Range range = {});
  std::optional<double> Decimal(std::string_view name);
  std::optional<Address> HostAndPort(const Key& like, std::string_view name);
  std::vector<std::string> List(std::string_view name);

  // The value in `result`, whose failure is remembered as a fault of the key.
  template <typename T>
  std::optional<T> Accept(std::string_view name, Result<T> result) {
    if (result) return std::move(*result);
    Refuse(name, result.error().message);
    return std::nullopt;
  }
  void Refuse(std::string_view name, std::string_view cause);

  const Configuration& config() const { return config_; }
  const std::vector<std::string>& errors() const { return errors_; }

  // `value` if all was well, or else every error, one a line.
  template <typename T>
  Result<T> Finish(T value) const {
    HEDDLE_TRY(Finish());
    return value;
  }
  Result<> Finish() const;

 private:
  const Configuration& config_;
  std::vector<std::string> errors_;
};

}  // namespace heddle
