#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>

#include "common/resources/resource.h"
#include "common/resources/resource_types.h"
#include "common/resources/sizing.h"
#include "common/result.h"

namespace heddle {

// Container sizes by name.
using Profiles = std::map<std::string, Resource, std::less<>>;

// Reads resource-profiles.json, and adds the profiles `minimum` and `maximum`.
Result<Profiles> ReadProfiles(const std::filesystem::path& path, const ResourceTypes& types,
                              const Sizing& sizing);

// The named profile, overridden by each amount that `request` has above 0.
Result<Resource> ApplyProfile(const Profiles& profiles, std::string_view name,
                              const Resource& request);

}  // namespace heddle
