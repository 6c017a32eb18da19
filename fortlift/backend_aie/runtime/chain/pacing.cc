#include "chain/pacing.h"

#include <numeric>

namespace fortlift::aie::chain {
namespace {

// When each would start, if no stream held it up.
std::vector<double> earliest_starts(const std::vector<Event>& events) {
  std::vector<double> starts;
  std::array<double, tile_cores> clocks{};
  for (const Event& event : events) {
    if (event.kind == Event::work) {
      starts.push_back(std::exchange(clocks[event.core], clocks[event.core] + event.cycles));
    } else {
      clocks.fill(starts.emplace_back(*std::max_element(clocks.begin(), clocks.end())) + event.cycles);
    }
  }
  return starts;
}

// Puts each packet off until the stream has made room for it, but by no more than `most` packets.
void put_off(std::vector<double>& times, double cycles_each, size_t most) {
  std::vector<double> gone(times.size());
  for (size_t each = 0; each < times.size(); ++each) {
    const double latest = times[std::min(each + most, times.size() - 1)];
    if (each >= packets_held) times[each] = std::clamp(gone[each - packets_held], times[each], latest);
    gone[each] = std::max(each ? gone[each - 1] : times[0], times[each]) + cycles_each;
    gone[each] = std::min(gone[each], times[each] + packets_held * cycles_each);  // or the core would have waited
  }
}

// Seen backwards in time, takes are like gives.
void pace(const std::vector<Event>& events, std::vector<double>& starts, Event::Kind kind, Index slack) {
  const Index words = kind == Event::give ? out_words : in_words, sign = kind == Event::give ? 1 : -1;
  std::vector<size_t> numbers;
  for (size_t number = 0; number < events.size(); ++number) {
    if (events[number].kind == kind) numbers.push_back(number);
  }
  if (sign < 0) std::reverse(numbers.begin(), numbers.end());
  std::vector<double> times;
  for (const size_t number : numbers) times.push_back(sign * starts[number]);
  put_off(times, 1.15 * tile_cores * words, slack / words);
  for (size_t each = 0; each < numbers.size(); ++each) starts[numbers[each]] = sign * times[each];
}

}  // namespace

std::vector<size_t> paced_order(const std::vector<Event>& events, Index slack) {
  std::vector<size_t> order(events.size());
  std::iota(order.begin(), order.end(), 0);
  if (slack) {
    std::vector<double> starts = earliest_starts(events);
    for (const Event::Kind kind : {Event::take, Event::give}) pace(events, starts, kind, slack);
    std::stable_sort(order.begin(), order.end(), [&](size_t a, size_t b) { return starts[a] < starts[b]; });
  }
  return order;
}

}  // namespace fortlift::aie::chain
