#include "tests/simulation/network.h"

#include <memory>
#include <string_view>
#include <utility>

namespace heddle::simulation {

void Network::Trace(const Machine& machine, std::string_view text) const {
  if (traces_) fmt::print("{:7} {:9} {}\n", Millis(now_) % 100'000'000, machine.name, text);
}

void Network::After(const Process& process, Duration delay, Action action) {
  At(*process.machine, now_ + delay,
     [life = std::weak_ptr(process.life), action = std::move(action)] {
       if (!life.expired()) action();
     });
}

void Network::RunFor(Duration duration) {
  const Time end = now_ + duration;
  while (!events_.empty() && events_.begin()->first <= end) {
    auto event = events_.extract(events_.begin());
    now_ = event.key();
    auto& [machine, action] = event.mapped();
    machine->paused_until > now_ ? At(*machine, machine->paused_until, std::move(action))
                                 : action();
  }
  now_ = end;
}

bool Network::Connected(const Machine& a, const Machine& b) const {
  const auto cut = cuts_.find(std::minmax(a.name, b.name));
  return cut == cuts_.end() || cut->second <= now_;
}

void Network::Send(const Machine& from, Machine& to, const Action& action) {
  if (!Connected(from, to) || Chance(weather.lost)) return;
  for (int copies = Chance(weather.repeated) ? 2 : 1; copies > 0; --copies)
    At(to, now_ + Pick(1ms, Chance(weather.late) ? 6s : 5ms), action);
}

}  // namespace heddle::simulation
