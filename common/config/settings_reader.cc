#include "common/config/settings_reader.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/files.h"
#include "common/text.h"

namespace heddle {

void SettingsReader::Refuse(std::string_view name, std::string_view cause) {
  std::string error = fmt::format("{}: {}", config_.Locate(name), cause);
  if (std::ranges::find(errors_, error) == errors_.end()) errors_.push_back(std::move(error));
}

Result<> SettingsReader::Finish() const {
  if (errors_.empty()) return {};
  return Invalid("{}", fmt::join(errors_, "\n"));
}

std::optional<std::string> SettingsReader::Text(std::string_view name) {
  Result<std::optional<std::string>> value = config_.Get(name);
  if (value) return std::move(*value);
  errors_.push_back(value.error().message);
  return std::nullopt;
}

std::optional<bool> SettingsReader::Boolean(std::string_view name) {
  const std::optional<std::string> text = Text(name);
  return text ? Accept(name, ParseBoolean(*text)) : std::nullopt;
}

std::optional<int64_t> SettingsReader::Integer(std::string_view name, Key::Range range) {
  const std::optional<std::string> text = Text(name);
  const std::optional<int64_t> value = text ? Accept(name, ParseInteger(*text)) : std::nullopt;
  if (!value || (*value >= range.lowest && *value <= range.highest)) return value;
  Refuse(name, *value < range.lowest
                   ? fmt::format("{} is below the least value, {}", *value, range.lowest)
                   : fmt::format("{} is above the greatest value, {}", *value, range.highest));
  return std::nullopt;
}

std::optional<double> SettingsReader::Decimal(std::string_view name) {
  std::optional<std::string> text = Text(name);
  if (!text) return std::nullopt;
  // Java reads "2.0f".
  if (const auto value = ParseDecimal(text->substr(0, text->find_last_not_of("fFdD") + 1))) {
    return *value;
  }
  return Accept(name, ParseDecimal(*text));
}

std::optional<Address> SettingsReader::HostAndPort(const Key& like, std::string_view name) {
  const std::optional<std::string> text = Text(name);
  if (!text) return std::nullopt;
  const auto port = ParseInteger(like.fallback.substr(like.fallback.rfind(':') + 1)).value_or(0);
  return Accept(name, ParseAddress(*text, static_cast<int32_t>(port)));
}

std::vector<std::string> SettingsReader::List(std::string_view name) {
  return SplitList(Text(name).value_or(""), ",\n");
}

bool SettingsReader::Boolean(const Key& key) {
  return Boolean(key.name).value_or(key.fallback == "true");
}

int64_t SettingsReader::Integer(const Key& key) {
  const int64_t fallback = ParseInteger(key.fallback).value_or(key.range.lowest);
  return Integer(key.name, key.range).value_or(fallback);
}

double SettingsReader::Decimal(const Key& key) {
  return Decimal(key.name).value_or(ParseDecimal(key.fallback).value_or(0));
}

std::vector<fs::path> SettingsReader::Folders(const Key& key) {
  std::vector<fs::path> folders;
  for (std::string& text : List(key)) {
    if (text.starts_with("file:")) text.erase(0, text.starts_with("file://") ? 7 : 5);
    if (text.empty() || text.find("://") != std::string::npos ||
        text.find("${") != std::string::npos) {
      Refuse(key.name, fmt::format("'{}' is not a local folder", text));
    } else {
      folders.push_back(fs::absolute(text).lexically_normal());
    }
  }
  if (folders.empty()) {
    Refuse(key.name, "a folder is needed");
    folders.emplace_back();
  }
  return folders;
}

fs::path SettingsReader::OptionalFile(const Key& key) {
  std::error_code error;
  return fs::exists(File(key), error) || error ? File(key) : fs::path();
}

fs::path SettingsReader::File(const Key& key) {
  const std::string name = Text(key);
  return name.empty() ? fs::path() : config_.directory() / name;
}

}  // namespace heddle
