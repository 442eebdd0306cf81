#include "common/resources/resource.h"

#include <cmath>
#include <cstdio>
#include <cstdlib>

namespace heddle {
namespace {

template <typename Combine>
Resource Zip(const Resource& a, const Resource& b, Combine combine) {
  Resource result;
  for (size_t slot = 0; slot < std::max(a.size(), b.size()); ++slot) {
    result.Set(slot, combine(a[slot], b[slot]));
  }
  return result;
}

}  // namespace

void ResourceOverflow() {
  std::fputs("bug: a resource total left the range of 64 bits\n", stderr);
  std::abort();
}

void Resource::AddSaturating(const Resource& each, int64_t count) {
  for (size_t slot = 0; slot < each.size(); ++slot) {
    int64_t sum = 0;
    const bool overflow = __builtin_mul_overflow(each[slot], count, &sum) ||
                          __builtin_add_overflow(sum, amounts_[slot], &sum);
    Set(slot, overflow ? INT64_MAX : sum);
  }
}

bool IsPossibleAmount(const Resource& resource) {
  for (size_t slot = 0; slot < resource.size(); ++slot) {
    if (resource[slot] < 0 || resource[slot] > kMaxAmount) return false;
  }
  return true;
}

Resource Min(const Resource& a, const Resource& b) {
  return Zip(a, b, [](int64_t x, int64_t y) { return std::min(x, y); });
}

Resource Max(const Resource& a, const Resource& b) {
  return Zip(a, b, [](int64_t x, int64_t y) { return std::max(x, y); });
}

Resource Scale(const Resource& resource, double factor) {
  Resource scaled;
  for (size_t slot = 0; slot < resource.size(); ++slot) {
    // The nudge keeps 0.29 of 100 from being rounded down to 28.
    const double amount = std::floor(static_cast<double>(resource[slot]) * factor + 1e-6);
    scaled.Set(slot, amount >= 0x1p63 ? INT64_MAX : static_cast<int64_t>(amount));
  }
  return scaled;
}

int64_t TimesFits(const Resource& need, const Resource& room, int64_t most) {
  for (size_t type = 0; type < need.size(); ++type) {
    if (need[type] > 0) most = std::min(most, std::max<int64_t>(room[type], 0) / need[type]);
  }
  return most;
}

double DominantShare(const Resource& used, const Resource& total) {
  double share = 0;
  for (size_t slot = 0; slot < used.size(); ++slot) {
    if (total[slot] <= 0) continue;
    share = std::max(share, static_cast<double>(used[slot]) / static_cast<double>(total[slot]));
  }
  return share;
}

}  // namespace heddle
