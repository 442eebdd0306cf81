#pragma once

#include <array>
#include <cstddef>
#include <optional>

namespace heddle {

template <typename State, typename Event>
struct Transition {
  State from;
  Event event;
  State to;
};

// The state that `event` leads to, or nothing if the table does not list the pair.
template <typename State, typename Event, size_t N>
constexpr std::optional<State> NextState(const std::array<Transition<State, Event>, N>& table,
                                         State from, Event event) {
  for (const auto& row : table) {
    if (row.from == from && row.event == event) return row.to;
  }
  return std::nullopt;
}

// Moves `state` along the table. An unlisted pair, such as a late or repeated message, changes
// nothing and gives false.
template <typename State, typename Event, size_t N>
constexpr bool Advance(const std::array<Transition<State, Event>, N>& table, State& state,
                       Event event) {
  const std::optional<State> next = NextState(table, state, event);
  if (next) state = *next;
  return next.has_value();
}

template <typename State, typename Event, size_t N>
constexpr bool HasNoDuplicatePairs(const std::array<Transition<State, Event>, N>& table) {
  for (size_t i = 0; i < N; ++i) {
    for (size_t j = 0; j < i; ++j) {
      if (table[i].from == table[j].from && table[i].event == table[j].event) return false;
    }
  }
  return true;
}

}  // namespace heddle
