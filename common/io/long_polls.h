#pragma once

#include <map>
#include <utility>

#include "common/io/event_loop.h"

namespace heddle {

// Callers who wait for news of a key. Each is called back on the loop when there is some, or after
// at most kLongestWait, which is well within any client's timeout.
template <typename Key>
class LongPolls {
 public:
  static constexpr Duration kLongestWait = 20s;

  explicit LongPolls(EventLoop& loop) : loop_(loop), sweep_(loop) {}

  void Add(const Key& key, Callback callback) {
    waiting_.emplace(key, std::move(callback));
    if (sweep_.pending()) return;
    sweep_.After(kLongestWait, [this] {
      for (const auto& [each, waiter] : std::exchange(waiting_, {})) waiter();
    });
  }

  void Wake(const Key& key) {
    while (auto entry = waiting_.extract(key)) loop_.Post(std::move(entry.mapped()));
  }

 private:
  EventLoop& loop_;
  Timer sweep_;
  std::multimap<Key, Callback> waiting_;
};

}  // namespace heddle
