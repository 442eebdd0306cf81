#include "common/opportunistic_asks.h"

#include <algorithm>

namespace heddle {

Result<> OpportunisticAsks::CheckRoomFor(size_t rows) const {
  if (asks_.size() + places_ + rows <= kMaxRows) return {};
  return Fail(Code::kInvalidResourceRequest,
              "an application may have at most {} rows of opportunistic asks", kMaxRows);
}

void OpportunisticAsks::SetPlace(Ask& ask, const std::string& place, int32_t count) {
  places_ -= ask.places.erase(place);
  if (count > 0) places_ += ask.places.emplace(place, count).second ? 1 : 0;
}

void OpportunisticAsks::Set(const Key& key, const std::string& location, int32_t count,
                            const Resource& size, const std::string& label) {
  const auto entry = asks_.try_emplace(key).first;
  Ask& ask = entry->second;
  if (location == "*") {
    ask.size = size;
    ask.count = count;
    ask.label = label;
  } else {
    SetPlace(ask, location, count);
  }
  if (ask.count <= 0 && ask.places.empty()) asks_.erase(entry);
}

void OpportunisticAsks::Take(const Key& key, const std::string& host, const std::string& rack) {
  const auto entry = asks_.find(key);
  Ask& ask = entry->second;
  for (const std::string& place : {host, rack}) {
    if (ask.places.contains(place)) SetPlace(ask, place, ask.places[place] - 1);
  }
  if (--ask.count > 0) return;
  places_ -= ask.places.size();
  asks_.erase(entry);
}

bool OpportunisticAsks::waits() const {
  return std::ranges::any_of(asks_, [](const auto& entry) { return entry.second.count > 0; });
}

}  // namespace heddle
