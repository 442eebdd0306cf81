#include "common/config/key_advice.h"

#include <algorithm>
#include <array>
#include <set>

#include "common/config/keys.h"
#include "common/config/resource_settings.h"
#include "common/config/settings_reader.h"
#include "common/text.h"

namespace heddle {
namespace {

// The names of the keys of Hadoop YARN 3.4. One that ends in a dot stands for a family.
constexpr std::string_view kYarnKeys =
#include "common/config/yarn_keys.inc"
    ;

// Hadoop's client libraries read these from the same files, so they do have an effect.
constexpr auto kClientPrefixes = std::to_array<std::string_view>(
    {"yarn.app.mapreduce.", "yarn.application.classpath", "yarn.client.", "yarn.ipc.",
     "yarn.resourcemanager.connect.", "yarn.service."});

using KeyNames = std::set<std::string, std::less<>>;

KeyNames HonouredKeys(const Configuration& config, const ResourceTypes& types) {
  KeyNames names;
  const std::vector<std::string> managers = SettingsReader(config).List(keys::kManagerIds);
  for (const Key* key : AllKeys()) {
    names.emplace(key->name);
    if (key->kind != Key::Kind::kAddress && key != &keys::kManagerHost) continue;
    for (const std::string& id : managers) names.insert(fmt::format("{}.{}", key->name, id));
  }
  for (const std::string& script : SettingsReader(config).List(keys::kHealthScripts)) {
    for (const char* field : {"path", "opts", "interval-ms", "timeout-ms"}) {
      names.insert(fmt::format("{}{}.{}", keys::kHealthScriptPrefix, script, field));
    }
  }
  for (const ResourceType& type : types) {
    for (const char* field : {"units", "type", "tags", "minimum-allocation", "maximum-allocation",
                              "increment-allocation"}) {
      names.insert(fmt::format("{}.{}.{}", keys::kResourceTypes.name, type.name, field));
    }
  }
  return names;
}

bool IsYarnKey(const KeyNames& yarn, std::string_view key) {
  for (size_t dot = key.find('.'); dot != std::string::npos; dot = key.find('.', dot + 1)) {
    if (yarn.contains(key.substr(0, dot + 1))) return true;
  }
  // Under high availability a key may end in the id of a resource manager.
  const std::string_view stem = key.substr(0, key.rfind('.'));
  return yarn.contains(key) || (stem.ends_with("address") && yarn.contains(stem));
}

// The closest name within `limit` edits. On a tie the first list wins.
std::string_view Closest(std::string_view key, size_t limit,
                         std::initializer_list<const KeyNames*> lists) {
  const std::string lower = Lower(key);
  std::string_view closest;
  for (const KeyNames* names : lists) {
    for (const std::string& name : *names) {
      const size_t gap = std::max(name.size(), key.size()) - std::min(name.size(), key.size());
      if (name.ends_with('.') || gap >= limit) continue;
      if (const size_t distance = EditDistance(lower, name); distance < limit) {
        limit = distance;
        closest = name;
      }
    }
  }
  return closest;
}

}  // namespace

std::vector<std::string> AdviseOnKeys(const Configuration& config, const ResourceTypes& types,
                                      const std::set<std::string>& queue_keys) {
  KeyNames honoured = HonouredKeys(config, types);
  honoured.insert(queue_keys.begin(), queue_keys.end());
  const std::vector<std::string> yarn_names = SplitList(kYarnKeys, "\n");
  const KeyNames yarn(yarn_names.begin(), yarn_names.end());
  std::vector<std::string> advice;
  for (const auto& entry : config.properties()) {
    const std::string& key = entry.first;
    const auto starts_key = [&](std::string_view prefix) { return key.starts_with(prefix); };
    if (honoured.contains(key) || starts_key(kNodeResourcePrefix) ||
        std::ranges::any_of(kClientPrefixes, starts_key)) {
      continue;
    }
    const bool ours = starts_key("yarn.") || starts_key("heddle.");
    if (starts_key("yarn.scheduler.capacity.root.") && Closest(key, 3, {&honoured}).empty()) {
      advice.push_back(
          config.Locate(key) +
          " has no effect: it is for no listed queue of that kind, or is not honoured");
    } else if (yarn.contains(key) ||
               (IsYarnKey(yarn, key) && Closest(key, 3, {&honoured}).empty())) {
      advice.push_back(config.Locate(key) + " is a YARN key that Heddle does not honour");
    } else if (const auto meant = Closest(key, ours ? 6 : 3, {&honoured, &yarn}); !meant.empty()) {
      advice.push_back(
          fmt::format("{} is not a known key; did you mean {}?", config.Locate(key), meant));
    } else if (ours) {
      advice.push_back(config.Locate(key) + " is not a known key");
    }
  }
  return advice;
}

}  // namespace heddle
