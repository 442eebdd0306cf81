#pragma once

#include <deque>
#include <random>

#include "common/result.h"

namespace heddle::nm {

// Finds ports for tasks that are told of one another before any of them listens.
class PortFinder {
 public:
  PortFinder(int32_t first, int32_t last) : first_(first), last_(last) {}

  // The first of two that are free now, and that it has not given of late.
  Result<int32_t> Find();

 private:
  int32_t first_;
  int32_t last_;
  // By chance, since other nodes on this machine choose among the same ports.
  std::minstd_rand random_{std::random_device()()};
  std::deque<int32_t> given_;
};

}  // namespace heddle::nm
