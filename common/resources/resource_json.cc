#include "common/resources/resource_json.h"

#include <boost/json/array.hpp>
#include <boost/json/value.hpp>
#include <utility>

namespace heddle {

boost::json::object ResourceJson(const Resource& resource, const ResourceTypes& types) {
  boost::json::array entries;
  for (size_t type = 0; type < types.size(); ++type) {
    entries.push_back({{"name", types[type].name},
                       {"units", types[type].unit},
                       {"value", resource[type]},
                       {"resourceType", "COUNTABLE"},
                       {"minimumAllocation", 0},
                       {"maximumAllocation", INT64_MAX},
                       {"attributes", boost::json::object()}});
  }
  return {
      {"memory", resource.memory()},
      {"vCores", resource.vcores()},
      {"resourceInformations", boost::json::object{{"resourceInformation", std::move(entries)}}}};
}

boost::json::object AmountsJson(const Resource& resource, const ResourceTypes& types) {
  boost::json::object amounts;
  for (size_t type = 0; type < types.size(); ++type) amounts[types[type].name] = resource[type];
  return amounts;
}

}  // namespace heddle
