#pragma once

#include <boost/json/object.hpp>

#include "common/resources/resource_types.h"

namespace heddle {

// In the shape of YARN's REST API.
boost::json::object ResourceJson(const Resource& resource, const ResourceTypes& types);

// Each amount under its type's name.
boost::json::object AmountsJson(const Resource& resource, const ResourceTypes& types);

}  // namespace heddle
