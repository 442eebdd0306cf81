#include "nm/settings.h"

#include "common/config/addresses.h"
#include "common/config/keys.h"
#include "common/config/resource_settings.h"
#include "common/files.h"
#include "common/text.h"

namespace heddle::nm {
namespace {

// Replaces each $NAME by the daemon's own variable.
std::string WithOwnVariables(std::string text) {
  for (size_t dollar = text.find('$'); dollar != std::string::npos;) {
    const auto end = std::find_if(text.begin() + static_cast<ptrdiff_t>(dollar) + 1, text.end(),
                                  [](unsigned char c) { return std::isalnum(c) == 0 && c != '_'; });
    const size_t length = static_cast<size_t>(end - text.begin()) - dollar;
    const std::string value = Variable(text.substr(dollar + 1, length - 1)).value_or("");
    text.replace(dollar, length, value);
    dollar = text.find('$', dollar + value.size());
  }
  return text;
}

std::map<std::string, std::string> ReadBaseEnvironment(SettingsReader& read) {
  std::map<std::string, std::string> environment;
  for (const std::string& name : read.List(keys::kInheritedVariables)) {
    if (const std::optional<std::string> value = Variable(name)) environment[name] = *value;
  }
  for (const std::string& pair : read.List(keys::kAddedVariables)) {
    const size_t equals = pair.find('=');
    if (std::string value = WithOwnVariables(pair.substr(equals + 1)); !value.empty()) {
      environment[pair.substr(0, equals)] = std::move(value);
    }
  }
  environment["HOME"] = read.Text(keys::kUserHome);
  environment["HEDDLE_BIN_DIR"] = ProgramDirectory();
  return environment;
}

}  // namespace

Result<Settings> ReadSettings(const Configuration& config) {
  SettingsReader read(config);
  Settings settings;
  HEDDLE_ASSIGN(settings.types, ReadResourceTypes(config));
  HEDDLE_ASSIGN(settings.capacity, ReadNodeResource(config, settings.types));
  settings.managers = ReadManagerAddresses(read, keys::kTrackerAddress);
  settings.host =
      AdvertisedHost(read.HostAndPort(keys::kNodeAddress).host, read.Boolean(keys::kTrustNetwork));
  settings.rpc_address =
      ReadListenAddress(read, keys::kNodeAddress, keys::kNodeHost, keys::kNodeBindHost);
  settings.web_address =
      ReadListenAddress(read, keys::kNodeWebAddress, keys::kNodeHost, keys::kNodeBindHost);
  settings.max_frame = read.Integer(keys::kMaxFrame);
  settings.local_dirs = read.Folders(keys::kLocalDirs);
  settings.log_dirs = read.Folders(keys::kLogDirs);
  settings.log_retention = read.Seconds(keys::kLogRetention);
  if (const Duration delay = read.Seconds(keys::kDeleteDelay); delay >= 0s)
    settings.delete_delay = delay;
  settings.cache_bytes = static_cast<uint64_t>(read.Integer(keys::kCacheTarget)) << 20;
  settings.max_unpacked_bytes = static_cast<uint64_t>(read.Integer(keys::kUnpackLimit)) << 20;
  settings.fetch_threads = read.Integer(keys::kFetchThreads);
  settings.first_task_port = static_cast<int32_t>(read.Integer(keys::kFirstTaskPort));
  settings.last_task_port = static_cast<int32_t>(read.Integer(keys::kLastTaskPort));
  settings.claim_expiry = read.Milliseconds(keys::kClaimExpiry);
  settings.kill_delay = read.Milliseconds(keys::kKillDelay);
  settings.environment = ReadBaseEnvironment(read);
  return read.Finish(std::move(settings));
}

}  // namespace heddle::nm
