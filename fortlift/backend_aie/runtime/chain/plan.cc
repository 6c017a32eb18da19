#include "chain/plan.h"

#include <cstdio>
#include <cstdlib>
#include <map>

#include "arena.h"
#include "chain/search.h"
#include "launch/share.h"
#include "watchdog.h"

namespace fortlift::aie::chain {
namespace {

constexpr size_t most_round_tiles = 2048;
constexpr size_t most_remembered = 512;
constexpr size_t most_tilings_tried = 6;  // in full, of those whose sample fits

// Planning is the host's work, which no model counts.
struct Stopwatch {
  static inline double seconds = 0;
  const double started = seconds_now();
  ~Stopwatch() { seconds += seconds_now() - started; }
};

std::vector<TileWork> work_of(Storage& storage, const Pass& pass, const Tiling& tiling) {
  std::vector<TileWork> works;
  for (const Box& tile : tiles_of(storage.span, tiling)) {
    TileWork work(pass, storage.boxes, tile, tiling.axis);
    if (storage.provide_for(pass, work)) return work_of(storage, pass, tiling);
    if (work.has_results()) works.push_back(std::move(work));
  }
  return works;
}

std::shared_ptr<Plan> make_plan(const Pass& pass, const Design& design, const Tiling& tiling) {
  const Stopwatch timed;
  auto plan = std::make_shared<Plan>(Plan{Storage(pass), {}});
  const std::vector<TileWork> works = work_of(plan->storage, pass, tiling);
  plan->effort.estimate = tiling.cycles;
  plan->effort.loaded.resize(pass.fields.size());
  std::vector<double> slowest_of;  // each tile
  for (const TileWork& work : works) {
    const TileCycles cycles = Estimate(pass, work, tiling.blocking.slices).cycles(tiling.blocking.slack);
    plan->effort.add(work, cycles.parts);
    slowest_of.push_back(cycles.slowest);
  }
  const Table table(pass);
  const size_t width = design.feeds.size();
  std::vector<std::uint16_t> commands;
  for (size_t first = 0, end = 0; first < works.size(); first = end) {
    Round& round = plan->rounds.emplace_back();
    while (end < works.size() && end - first < most_round_tiles) {
      const size_t next = std::min(end + width, works.size());
      const double slowest = *std::max_element(slowest_of.begin() + end, slowest_of.begin() + next);
      if (round.slowest + slowest > longest_launch_cycles) break;
      round.slowest += slowest;
      end = next;
    }
    if (end == first) return nullptr;
    for (size_t number = 0; number < std::min(width, end - first); ++number) {
      Column column(pass, plan->storage, table);
      for (size_t each = first + number; each < end; each += width) {
        if (!column.add_tile(works[each], tiling.blocking, design.chain_bytes / word_bytes)) return nullptr;
      }
      const auto queues = column.finish(nth(design.feeds, number), commands);
      if (!queues) return nullptr;
      round.queues.insert(round.queues.end(), queues->begin(), queues->end());
    }
  }
  if (commands.empty()) return plan;  // later loops overwrite all of its results
  plan->command_bytes = commands.size() * sizeof commands[0];
  plan->commands = {arena::allocate(plan->command_bytes), arena::release};
  if (!plan->commands) return nullptr;
  const Address first = address_of(plan->commands.get());
  arena::before_cpu({first, first + plan->command_bytes}, Touch::writes);
  std::copy(commands.begin(), commands.end(), reinterpret_cast<std::uint16_t*>(plan->commands.get()));
  return plan;
}

void describe(const Pass& pass, const Tiling& tiling, const Plan& plan) {
  const auto count = [](const auto& list, auto test) { return long(std::count_if(list.begin(), list.end(), test)); };
  size_t tasks = 0;
  for (const Round& round : plan.rounds) {
    for (const Queue& queue : round.queues) tasks += queue.tasks.size();
  }
  std::fprintf(
      stderr,
      "fortlift: a pass of %ld loops stores %ld of its %zu fields; tiles of %ld x %ld x %ld, in blocks of %ld "
      "slices with %ld words of slack; %zu DMA tasks; an estimate of %.0f cycles; %.0f ms of planning so far\n",
      count(pass.stages, [](const Stage& each) { return each.link && !each.earlier_parts; }),
      count(plan.storage.boxes, [](const Boxes& each) { return !each.empty(); }), pass.fields.size(),
      long(tiling.size[X]), long(tiling.size[Y]), long(tiling.size[Z]), long(tiling.blocking.slices),
      long(tiling.blocking.slack), tasks, tiling.cycles, 1e3 * Stopwatch::seconds);
}

struct Known {
  std::vector<Tiling> failed;  // in full, although their samples fitted
  std::optional<Tiling> best;
  std::shared_ptr<const Plan> plan;
};

Known& known(const Pass& pass, const Design& design) {
  static auto& passes = *new std::map<std::vector<Index>, Known>;
  std::vector<Index> signature = pass.signature();
  signature.push_back(design.chain_bytes);
  if (const auto found = passes.find(signature); found != passes.end()) return found->second;
  const Stopwatch timed;
  if (passes.size() >= most_remembered) passes.clear();
  return passes[std::move(signature)] = {{}, best_tiling(pass, design.chain_bytes / word_bytes, {}), nullptr};
}

}  // namespace

std::optional<double> cycles_of(const Pass& pass, const Design& design) {
  const std::optional<Tiling>& best = known(pass, design).best;
  return best ? std::optional(best->cycles) : std::nullopt;
}

std::shared_ptr<const Plan> plan_of(const Pass& pass, const Design& design) {
  Known& entry = known(pass, design);
  if (entry.plan || !entry.best) return entry.plan;
  if ((entry.plan = make_plan(pass, design, *entry.best))) {
    if (std::getenv("FORTLIFT_PASSES")) describe(pass, *entry.best, *entry.plan);
    return entry.plan;
  }
  const Stopwatch timed;
  entry.failed.push_back(*entry.best);
  entry.best.reset();
  if (entry.failed.size() < most_tilings_tried)
    entry.best = best_tiling(pass, design.chain_bytes / word_bytes, entry.failed);
  return nullptr;
}

}  // namespace fortlift::aie::chain
