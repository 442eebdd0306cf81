#include "common/config/host_lists.h"

#include "common/config/keys.h"
#include "common/config/settings_reader.h"
#include "common/files.h"
#include "common/resources/resource.h"
#include "common/text.h"

namespace heddle {
namespace {

using Hosts = std::map<std::string, std::optional<Duration>>;

Result<> AddHosts(const std::vector<std::string>& names, std::optional<Duration> timeout,
                  const std::string& origin, Hosts& hosts) {
  for (const std::string& name : names) {
    if (!IsHostName(name)) return Invalid("{}: '{}' is not a host name", origin, name);
    hosts[Lower(name)] = timeout;
  }
  return {};
}

Result<Hosts> ReadHosts(const fs::path& path) {
  Hosts hosts;
  if (path.empty()) return hosts;
  if (Lower(path.extension().string()) != ".xml") {
    HEDDLE_ASSIGN(const std::vector<Row> rows, ReadRows(path));
    for (const Row& row : rows) HEDDLE_TRY(AddHosts(row.cells, std::nullopt, row.origin, hosts));
    return hosts;
  }
  HEDDLE_ASSIGN(const XmlElement root, ReadXml(path));
  for (const XmlElement& host : root.children) {
    std::map<std::string, std::string> fields;
    for (const XmlElement& field : host.children) fields[Lower(field.name)] = field.text;
    if (!fields.contains("name")) return Invalid("{}: expected <host> with a <name>", host.origin);
    HEDDLE_ASSIGN(
        const int64_t seconds,
        ParseInteger(fields.contains("timeout") ? fields["timeout"] : "-1").In(host.origin));
    const Duration timeout = std::chrono::seconds(Saturate32(seconds));
    HEDDLE_TRY(AddHosts(SplitList(fields["name"]),
                        seconds < 0 ? std::nullopt : std::optional(timeout), host.origin, hosts));
  }
  return hosts;
}

}  // namespace

bool HostLists::Admits(const std::string& host) const {
  const std::string name = Lower(host);
  return (included.empty() || included.contains(name)) && !excluded.contains(name);
}

Result<HostLists> ReadHostLists(const Configuration& config) {
  SettingsReader read(config);
  HostLists lists;
  HEDDLE_ASSIGN(const Hosts included, ReadHosts(read.OptionalFile(keys::kIncludedHosts)));
  for (const auto& [host, timeout] : included) lists.included.insert(host);
  HEDDLE_ASSIGN(lists.excluded, ReadHosts(read.OptionalFile(keys::kExcludedHosts)));
  return lists;
}

}  // namespace heddle
