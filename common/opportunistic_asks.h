#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "common/resources/resource.h"
#include "common/result.h"

namespace heddle {

// A master's open asks for opportunistic containers, whether the manager or a node serves them.
class OpportunisticAsks {
 public:
  static constexpr size_t kMaxRows = 100'000;

  struct Key {
    int32_t priority = 0;
    int64_t request_id = -1;
    ResourceSpec resource;  // As asked.
    auto operator<=>(const Key&) const = default;
  };
  struct Ask {
    Resource size;  // Rounded.
    int32_t count = 0;
    std::string label;
    std::map<std::string, int32_t> places;  // The hosts and racks that it prefers.
  };
  // As on YARN, the largest priority comes first.
  using Asks = std::map<Key, Ask, std::greater<>>;

  Result<> CheckRoomFor(size_t rows) const;
  // The count replaces the earlier one for the key and the location, which is * for the total.
  void Set(const Key& key, const std::string& location, int32_t count, const Resource& size,
           const std::string& label);
  // Counts a grant. The ask may be gone afterwards.
  void Take(const Key& key, const std::string& host, const std::string& rack);

  const Asks& all() const { return asks_; }
  bool waits() const;

 private:
  void SetPlace(Ask& ask, const std::string& place, int32_t count);

  Asks asks_;
  size_t places_ = 0;
};

}  // namespace heddle
