#pragma once

#include <deque>
#include <mutex>

#include "common/resources/resource.h"
#include "common/time.h"

namespace heddle::web {

// The cluster's use over the last two hours. Any thread may call it.
class History {
 public:
  static constexpr Duration kInterval = 5s;

  struct Sample {
    Time time;
    Resource used;
    Resource pending;
    Resource total;
  };

  void Add(const Sample& sample) {
    const std::scoped_lock lock(mutex_);
    samples_.push_back(sample);
    if (std::ssize(samples_) > 2h / kInterval) samples_.pop_front();
  }

  std::deque<Sample> Read() const {
    const std::scoped_lock lock(mutex_);
    return samples_;
  }

 private:
  mutable std::mutex mutex_;
  std::deque<Sample> samples_;
};

}  // namespace heddle::web
