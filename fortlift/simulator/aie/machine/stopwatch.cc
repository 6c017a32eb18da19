#include "stopwatch.h"

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "schedule.h"

aie_sim::Log aie_sim::log;

namespace fortlift::simulator::timing {
namespace {

constexpr uint32_t kLongestPassage = aie_sim::Log::length / 8;  // far more than a core has room for
constexpr int kScalarLoadCycles = 7;

const BlockFacts& facts_of(const aie_sim::Entry& entry) {
  const BlockFacts* facts;
  std::memcpy(&facts, &entry.operands[1], sizeof facts);
  return *facts;
}

void print_loop(const Interval& loop) {
  static const bool is_wanted = std::getenv("FORTLIFT_SCHEDULES");
  if (!is_wanted) return;
  std::fprintf(stderr,
               "fortlift: simulator: a loop takes %d cycles an iteration (%s); alone %d; slots: vector %d, move %d, "
               "load %d, store %d, scalar %d; reloads %d\n",
               loop.cycles, loop.limit, loop.length, loop.vector, loop.move, loop.load, loop.store, loop.scalar,
               loop.spills);
}

}  // namespace

void Stopwatch::start() {
  aie_sim::log.last = aie_sim::log.promise = aie_sim::log.native = 0;
  aie_sim::log.read_by = aie_sim::Log::backlog;
  next_ = first_ = 1;
  last_call_ = digest_ = 0;
  last_cost_ = nullptr;
  is_loop_ = false;
  totals_ = {};
}

// The blocks settle all of a passage but the widths of some accesses, so the other entries are only counted.
void Stopwatch::catch_up() {
  aie_sim::Log& log = aie_sim::log;
  if (next_ - first_ > kLongestPassage) begin_block(next_, BlockFacts::Start::block);
  for (uint32_t number = 0; number < log.landmark_count; ++number) {
    const aie_sim::Origin origin = log.landmarks[number];
    const aie_sim::Entry& entry = log.entries[origin % log.length];
    digest_ += origin - std::exchange(next_, origin + 1);
    uint64_t feature = entry.width;
    if (entry.operation == aie_sim::Operation::block) {
      const BlockFacts& facts = facts_of(entry);
      if (facts.start != BlockFacts::Start::continues) begin_block(origin, facts.start);
      feature = reinterpret_cast<uintptr_t>(&facts);
    }
    digest_ = ((digest_ ^ digest_ >> 32) + feature + 1) * 0x9e3779b97f4a7c15;
  }
  digest_ += log.last + 1 - std::exchange(next_, log.last + 1);
  log.landmark_count = 0;
  log.read_by = next_ + log.backlog;
}

Stopwatch::Totals Stopwatch::stop() {
  catch_up();
  close(next_);
  return totals_;
}

inline void Stopwatch::begin_block(aie_sim::Origin origin, BlockFacts::Start start) {
  close(origin);
  digest_ = 0;
  is_loop_ = start == BlockFacts::Start::loop;
  if (start == BlockFacts::Start::call) last_call_ = origin;
}

inline void Stopwatch::close(aie_sim::Origin end) {
  const bool repeats = is_loop_ && last_cost_ && digest_ == last_cost_->digest;
  Cost*& recent = recent_[digest_ >> 56];
  if (!recent || recent->digest != digest_) recent = &cost_of(digest_);
  Cost& cost = *recent;
  int& cycles = repeats ? cost.again : cost.first;
  if (cycles < 0) cycles = measure({first_, end, last_call_, repeats}, cost);
  totals_.cycles += cycles;
  totals_.scalar_floats += cost.floats;
  last_cost_ = &cost;
  first_ = end;
}

Stopwatch::Cost& Stopwatch::cost_of(uint64_t digest) { return costs_.try_emplace(digest, Cost{digest}).first->second; }

int Stopwatch::measure(const Passage& passage, Cost& cost) const {
  using aie_sim::Operation;
  BlockFacts sum{};
  bool has_vectors = false;
  for (aie_sim::Origin origin = passage.first; origin != passage.end; ++origin) {
    const aie_sim::Entry& entry = aie_sim::log.entries[origin % aie_sim::Log::length];
    if (entry.operation == Operation::block) {
      const BlockFacts& facts = facts_of(entry);
      sum.alone += facts.alone;
      sum.beside += facts.beside;
      sum.routines += facts.routines;
      sum.floats += facts.floats;
      sum.branches += facts.branches;
      sum.least_trips = std::max(sum.least_trips, facts.least_trips);
    } else if (entry.operation == Operation::scalar_load || entry.operation == Operation::scalar_store) {
      sum.alone += entry.operation == Operation::scalar_load ? kScalarLoadCycles : 1;
    } else if (entry.operation == Operation::set_mode) {
      ++sum.alone;
    } else {
      has_vectors = true;
    }
  }
  cost.floats = sum.floats;
  if (!has_vectors) return sum.alone + sum.routines;
  const Graph graph = expand(passage, locate_);
  if (!passage.repeats) return sum.routines + straight_cycles(graph, sum.beside, sum.branches);
  Interval loop = loop_interval(graph, sum.beside, sum.routines ? 0 : sum.least_trips);
  if (sum.routines) loop.limit = "not pipelined: it calls a scalar routine";
  loop.cycles += sum.routines;
  print_loop(loop);
  return loop.cycles;
}

}  // namespace fortlift::simulator::timing
