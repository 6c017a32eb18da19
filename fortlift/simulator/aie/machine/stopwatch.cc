#include "stopwatch.h"

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "schedule.h"

aie_sim::Log aie_sim::log;

namespace fortlift::simulator::timing {
namespace {

constexpr uint32_t kBacklog = 1024;                             // entries, few enough to stay in the host's cache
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
  aie_sim::log.read_by = kBacklog;
  next_ = first_ = 1;
  last_call_ = digest_ = last_digest_ = 0;
  last_cost_ = nullptr;
  is_loop_ = false;
  totals_ = {};
}

void Stopwatch::catch_up() {
  const aie_sim::Origin end = aie_sim::log.last + 1;
  if (next_ - first_ > kLongestPassage) begin_block(next_, BlockFacts::Start::block);
  uint64_t digest = digest_;
  for (aie_sim::Origin origin = next_; origin != end; ++origin) {
    const aie_sim::Entry& entry = aie_sim::log.entries[origin % aie_sim::Log::length];
    if (entry.operation != aie_sim::Operation::block) {  // the blocks settle all but the lengths of copies
      digest += entry.width + 1;
      continue;
    }
    const BlockFacts& facts = facts_of(entry);
    if (facts.start != BlockFacts::Start::continues) {
      digest_ = std::exchange(digest, 0);
      begin_block(origin, facts.start);
    }
    digest = ((digest ^ digest >> 32) + reinterpret_cast<uintptr_t>(&facts)) * 0x9e3779b97f4a7c15;
  }
  digest_ = digest;
  next_ = end;
  aie_sim::log.read_by = end + kBacklog;
}

Stopwatch::Totals Stopwatch::stop() {
  catch_up();
  close(next_);
  return totals_;
}

void Stopwatch::begin_block(aie_sim::Origin origin, BlockFacts::Start start) {
  close(origin);
  digest_ = 0;
  is_loop_ = start == BlockFacts::Start::loop;
  if (start == BlockFacts::Start::call) last_call_ = origin;
}

void Stopwatch::close(aie_sim::Origin end) {
  const bool is_same = last_cost_ && digest_ == last_digest_, repeats = is_same && is_loop_;
  Cost& cost = is_same ? *last_cost_ : costs_[digest_];
  int& cycles = repeats ? cost.again : cost.first;
  if (cycles < 0) cycles = measure({first_, end, last_call_, repeats}, cost);
  totals_.cycles += cycles;
  totals_.scalar_floats += cost.floats;
  last_digest_ = digest_;
  last_cost_ = &cost;
  first_ = end;
}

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
