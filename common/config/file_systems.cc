#include "common/config/file_systems.h"

#include "common/config/keys.h"
#include "common/config/settings_reader.h"

namespace heddle {

Result<std::map<std::string, std::string>> ReadFileSystemSettings(const Configuration& config) {
  HEDDLE_ASSIGN(const Configuration whole, config.Over("hdfs-site.xml"));
  SettingsReader read(whole);
  std::map<std::string, std::string> settings;
  for (const auto& [key, property] : whole.properties()) {
    if (key.starts_with("dfs.name") || key.starts_with("dfs.ha.namenodes.") ||
        key == "dfs.http.policy")
      settings[key] = read.Text(key).value_or("");
  }
  for (const Key* key :
       {&keys::kDefaultFileSystem, &keys::kGatheredLogDir, &keys::kGatheredLogSuffix}) {
    settings[std::string(key->name)] = read.Text(*key);
  }
  return read.Finish(std::move(settings));
}

std::string GatheredLogRoot(const Configuration& config) {
  SettingsReader read(config);
  std::string root = read.Text(keys::kGatheredLogDir);
  if (!root.starts_with('/')) return root;
  const std::string system = read.Text(keys::kDefaultFileSystem);
  if (system.starts_with("file:")) return "file://" + root;
  return system.substr(0, system.find('/', system.find("//") + 2)) + root;
}

}  // namespace heddle
