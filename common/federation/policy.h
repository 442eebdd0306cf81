#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <random>
#include <string>
#include <string_view>

#include "common/config/configuration.h"
#include "common/result.h"

namespace heddle::federation {

using Weights = std::map<std::string, float>;  // By sub-cluster.
using Random = std::mt19937_64;

// How a queue's applications get a home, and how their asks are spread from there.
struct Policy {
  enum class Router : uint8_t { kUniform, kWeighted, kHash, kPriority, kLoad, kLocality, kReject };
  enum class Proxy : uint8_t { kBroadcast, kHome, kMulticast, kReject };

  Router router = Router::kUniform;
  Proxy proxy = Proxy::kBroadcast;
  Weights router_weights = {};
  Weights proxy_weights = {};
  float headroom_alpha = 0;
};

// `type` names one of YARN's policy managers or policies, with or without its package, or a pair
// such as load/home. `parameters` is WeightedPolicyInfo JSON, if the type needs weights.
Result<Policy> ReadPolicy(std::string_view type, std::string_view parameters);
Result<Policy> ReadDefaultPolicy(const Configuration& config);

std::string WriteParameters(const Weights& router, const Weights& proxy, float headroom_alpha);

// One of those with a positive weight, by its chance. Nothing if there is none.
std::optional<std::string> Draw(const Weights& weights, Random& random);

}  // namespace heddle::federation
