#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <random>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

#include "common/result.h"
#include "common/time.h"

namespace heddle::simulation {

struct Violation : std::runtime_error {
  using std::runtime_error::runtime_error;
};

template <typename... Args>
void Require(bool holds, fmt::format_string<Args...> format, Args&&... args) {
  if (!holds) throw Violation(fmt::format(format, std::forward<Args>(args)...));
}

struct Machine {
  std::string name;
  Time paused_until = {};
};

// Something that runs on a machine. When it ends, so does all that it was waiting for.
struct Process {
  explicit Process(Machine& host) : machine(&host) {}
  void End() { life = std::make_shared<int>(); }

  Machine* machine;
  std::shared_ptr<int> life = std::make_shared<int>();
};

// The clock, the dice and the wires of one run.
class Network {
 public:
  using Action = std::function<void()>;
  template <typename T>
  using Done = std::function<void(Result<T>)>;
  static constexpr Duration kTimeout = 1500ms;

  Network(uint64_t seed, bool traces) : random_(seed), traces_(traces) {}

  Time now() const { return now_; }
  int64_t Pick(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(random_() % (high - low + 1));
  }
  Duration Pick(Duration low, Duration high) { return Duration(Pick(low.count(), high.count())); }
  bool Chance(int64_t percent) { return Pick(0, 99) < percent; }
  void Trace(const Machine& machine, std::string_view text) const;

  void After(const Process& process, Duration delay, Action action);
  void RunFor(Duration duration);

  void Cut(const Machine& a, const Machine& b, Duration duration) {
    cuts_[std::minmax(a.name, b.name)] = now_ + duration;
  }
  bool Connected(const Machine& a, const Machine& b) const;

  // One try. `serve` may run twice or never, and `done` runs once.
  template <typename T>
  void Call(const Process& caller, Machine& server, const std::function<void(Done<T>)>& serve,
            Done<T> done) {
    const auto finish = [done = std::make_shared<Done<T>>(std::move(done))](Result<T> outcome) {
      if (*done) std::exchange(*done, nullptr)(std::move(outcome));
    };
    After(caller, kTimeout, [finish] { finish(Fail(Code::kUnavailable, "no answer")); });
    Send(*caller.machine, server,
         [=, this, &server, home = caller.machine, life = std::weak_ptr(caller.life)] {
           serve([=, this, &server](const Result<T>& outcome) {
             Send(server, *home, [=] {
               if (!life.expired()) finish(outcome);
             });
           });
         });
  }

  // The percentages of messages that are lost, repeated and late, and of slow and failed syncs.
  struct Weather {
    int64_t lost = 0;
    int64_t repeated = 0;
    int64_t late = 0;
    int64_t slow_syncs = 0;
    int64_t failed_syncs = 0;
  } weather;

 private:
  void Send(const Machine& from, Machine& to, const Action& action);
  void At(Machine& machine, Time time, Action action) {
    events_.emplace(time, std::pair(&machine, std::move(action)));
  }

  Time now_ = FromMillis(1'700'000'000'000);
  std::mt19937_64 random_;
  bool traces_;
  std::multimap<Time, std::pair<Machine*, Action>> events_;
  std::map<std::pair<std::string, std::string>, Time> cuts_;
};

}  // namespace heddle::simulation
