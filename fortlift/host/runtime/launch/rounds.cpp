#include "launch/rounds.h"

#include <cstring>

namespace fortlift {
namespace {

void set_counters(const Call& call, const Rounds& rounds, const Coordinates& at) {
  for (size_t k = 0; k < rounds.counters.size(); ++k) {
    const Argument& counter = call.variables()[nth(rounds.counters, k)];
    const std::int32_t iteration = at[nth(rounds.axes, k)];
    touch(counter, Touch::writes);
    std::memcpy(counter.base, &iteration, sizeof iteration);
  }
}

bool is_finished(const Call& call, const Rounds& rounds) {
  return call.for_each_point(rounds.axes,
                             [&](const Coordinates& at) { return !rounds.unfinished(call.variables(), at.data()); });
}

}  // namespace

void for_each_run(const Call& call, int graphs, const std::function<void(int)>& run) {
  const auto run_from = [&](int first, int end) {
    for (int number = first; number < end; ++number) run(number);
  };
  int done = 0;
  for (const Rounds& rounds : call.nest.rounds) {
    run_from(done, rounds.first);
    if (rounds.unfinished) {
      while (!is_finished(call, rounds)) run_from(rounds.first, rounds.end);
    } else {
      call.for_each_point(rounds.axes, [&](const Coordinates& at) {
        set_counters(call, rounds, at);
        run_from(rounds.first, rounds.end);
        return true;
      });
    }
    done = rounds.end;
  }
  run_from(done, graphs);
}

}  // namespace fortlift
