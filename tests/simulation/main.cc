// heddle-simulation: runs the real cores of the resource manager and its nodes through faults.

#include <fmt/format.h>
#include <gflags/gflags.h>

#include <exception>

#include "tests/simulation/scenario.h"

DEFINE_uint64(seeds, 300, "how many runs");
DEFINE_uint64(first, 1, "the first run's seed");
DEFINE_uint64(replay, 0, "run this seed alone, and print what happens");

int main(int argc, char** argv) {
  gflags::ParseCommandLineFlags(&argc, &argv, true);
  const bool replays = FLAGS_replay > 0;
  const uint64_t first = replays ? FLAGS_replay : FLAGS_first;
  const uint64_t count = replays ? 1 : FLAGS_seeds;
  heddle::simulation::Tally tally;
  uint64_t failed = 0;
  for (uint64_t seed = first; seed < first + count; ++seed) {
    try {
      heddle::simulation::RunScenario(seed, replays, tally);
    } catch (const std::exception& violation) {
      fmt::print("--replay={}: {}\n", seed, violation.what());
      ++failed;
    }
  }
  fmt::print("{} of {} seeds passed: {} applications, {} containers, {} faults, {} terms\n",
             count - failed, count, tally.applications, tally.containers, tally.faults,
             tally.terms);
  return failed == 0 ? 0 : 1;
}
