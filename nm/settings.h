#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/address.h"
#include "common/config/configuration.h"
#include "common/resources/resource_types.h"
#include "common/result.h"
#include "common/time.h"

namespace heddle::nm {

// What the node takes from the configuration. common/config/keys.h explains each.
struct Settings {
  ResourceTypes types;
  Resource capacity;

  std::vector<Address> managers;
  std::string host;  // As others know it.
  Address rpc_address;
  Address web_address;
  size_t max_frame = 0;

  std::vector<std::filesystem::path> local_dirs;
  std::vector<std::filesystem::path> log_dirs;
  Duration log_retention{};
  std::optional<Duration> delete_delay;  // Nothing is never.
  uint64_t cache_bytes = 0;
  uint64_t max_unpacked_bytes = 0;
  size_t fetch_threads = 1;

  int32_t first_task_port = 0;
  int32_t last_task_port = 0;
  Duration claim_expiry{};
  Duration kill_delay{};
  std::map<std::string, std::string> environment;  // What every container starts with.
};

Result<Settings> ReadSettings(const Configuration& config);

}  // namespace heddle::nm
