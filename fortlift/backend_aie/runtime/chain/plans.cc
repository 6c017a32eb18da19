#include "chain/plans.h"

#include <cstdio>
#include <cstdlib>
#include <map>

namespace fortlift::aie::chain {
namespace {

constexpr size_t most_remembered = 512;
constexpr size_t most_tilings_tried = 6;  // in full, of those whose sample fits

// Planning is the host's work, which no model counts.
struct Stopwatch {
  static inline double seconds = 0;
  const double started = seconds_now();
  ~Stopwatch() { seconds += seconds_now() - started; }
};

void describe(const Pass& pass, const Tiling& tiling, const Plan& plan) {
  const auto count = [](const auto& list, auto test) { return long(std::count_if(list.begin(), list.end(), test)); };
  size_t tasks = 0;
  for (const Round& round : plan.npu.rounds) {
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
  std::shared_ptr<CpuShare> share = std::make_shared<CpuShare>();
  std::map<Index, std::shared_ptr<const Plan>> plans = {};  // by the steps of that share
};

Known& known(const Pass& pass, const Design& design) {
  static auto& passes = *new std::map<std::vector<Index>, Known>;
  std::vector<Index> signature = pass.signature();
  signature.push_back(design.chain_bytes);
  if (const auto found = passes.find(signature); found != passes.end()) return found->second;
  const Stopwatch timed;
  if (passes.size() >= most_remembered) passes.clear();
  return passes[std::move(signature)] = {{}, best_tiling(pass, design.chain_bytes / word_bytes, {})};
}

}  // namespace

std::optional<double> cycles_of(const Pass& pass, const Design& design) {
  const std::optional<Tiling>& best = known(pass, design).best;
  return best ? std::optional(best->cycles) : std::nullopt;
}

std::shared_ptr<const Plan> plan_of(const Pass& pass, const Design& design) {
  // A time loop has several distinct passes, and may run each only once or twice.
  static auto& latest = *new std::shared_ptr<CpuShare>;
  Known& entry = known(pass, design);
  if (latest && entry.plans.empty()) entry.share->start_from(*latest);
  latest = entry.share;
  std::shared_ptr<const Plan>& plan = entry.plans[entry.share->cpu_iterations(share_steps)];
  if (plan || !entry.best) return plan;
  if (const Stopwatch timed; !(plan = make_plan(pass, design, *entry.best, entry.share))) {
    entry.failed.push_back(*entry.best);
    entry.best.reset();
    if (entry.failed.size() < most_tilings_tried)
      entry.best = best_tiling(pass, design.chain_bytes / word_bytes, entry.failed);
  }
  if (plan && std::getenv("FORTLIFT_PASSES")) describe(pass, *entry.best, *plan);
  return plan;
}

}  // namespace fortlift::aie::chain
