#include "common/config/key.h"

#include <array>
#include <utility>

#include "common/config/keys.h"  // So that every program knows every key.

namespace heddle {
namespace {

std::vector<const Key*>& Registry() {
  static std::vector<const Key*> keys;
  return keys;
}

constexpr auto kDeprecated = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"fs.default.name", "fs.defaultFS"},
    {"topology.script.file.name", "net.topology.script.file.name"},
    {"topology.script.number.args", "net.topology.script.number.args"},
    {"topology.node.switch.mapping.impl", "net.topology.node.switch.mapping.impl"},
    {"yarn.client.max-nodemanagers-proxies", "yarn.client.max-cached-nodemanagers-proxies"},
    {"yarn.resourcemanager.system-metrics-publisher.enabled",
     "yarn.system-metrics-publisher.enabled"},
    {"yarn.resourcemanager.display.per-user-apps", "yarn.webapp.filter-entity-list-by-user"},
    {"yarn.resourcemanager.zk-acl", "hadoop.zk.acl"},
    {"yarn.resourcemanager.zk-auth", "hadoop.zk.auth"},
    {"yarn.resourcemanager.zk-address", "hadoop.zk.address"},
    {"yarn.resourcemanager.zk-num-retries", "hadoop.zk.num-retries"},
    {"yarn.resourcemanager.zk-timeout-ms", "hadoop.zk.timeout-ms"},
    {"yarn.resourcemanager.zk-retry-interval-ms", "hadoop.zk.retry-interval-ms"},
    {"yarn.scheduler.increment-allocation-mb",
     "yarn.resource-types.memory-mb.increment-allocation"},
    {"yarn.scheduler.increment-allocation-vcores",
     "yarn.resource-types.vcores.increment-allocation"},
});

}  // namespace

Key::Key(std::string_view name, Kind kind, std::string_view fallback, std::string_view help)
    : name(name), kind(kind), fallback(fallback), help(help) {
  Registry().push_back(this);
}

Key::Key(std::string_view name, Range range, std::string_view fallback, std::string_view help)
    : Key(name, Kind::kInteger, fallback, help) {
  this->range = range;
}

const std::vector<const Key*>& AllKeys() { return Registry(); }

const Key* FindKey(std::string_view name) {
  for (const Key* key : AllKeys()) {
    if (key->name == name) return key;
  }
  return nullptr;
}

std::string_view CurrentKeyName(std::string_view name) {
  for (const auto& [old_name, new_name] : kDeprecated) {
    if (old_name == name) return new_name;
  }
  return name;
}

}  // namespace heddle
