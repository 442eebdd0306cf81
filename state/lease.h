#pragma once

#include "common/time.h"

namespace heddle::state {

// How long a leader may go on acting. ZooKeeper ends a session no sooner than its timeout after the
// last call that it answered was sent. A third of that is given up, for clocks that differ and for
// work that is under way.
class Lease {
 public:
  void Begin(Time asked, Duration timeout) { until_ = asked + timeout * 2 / 3; }
  // One that has run out stays so.
  void Renew(Time asked, Duration timeout, Time now) {
    if (Holds(now)) Begin(asked, timeout);
  }
  void End() { until_ = Time(); }
  bool Holds(Time now) const { return now < until_; }

 private:
  Time until_;
};

}  // namespace heddle::state
