#include "chain/choice.h"

#include "npu.h"

namespace fortlift::aie::chain {
namespace {

constexpr double doubt = 1.4;  // by which an estimate may be off
constexpr double large_run_cycles = 3.0 * chip::rates::launch;
constexpr double plan_cycles = 1e-3 * chip::rates::hertz;  // of the host, for a loop over boxes that are new
constexpr size_t planned_freely = 64, most_seen = 1 << 14;

double change(const Design*& loaded, const Design* next) {
  return npu::change_cycles(std::exchange(loaded, next), *next);
}

const Design* own_design(const Waiting& run) { return run.loop->graphs.begin()->design; }

double cycles_one_by_one(const Chain& chain, const std::vector<Waiting>& runs, const Design* loaded) {
  double cycles = 0;
  for (size_t loop = 0; loop < chain.loops(); ++loop)
    cycles += chain.cycles_alone(loop) + change(loaded, own_design(runs[loop]));
  return cycles;
}

double cycles_in_passes(const Chain& chain, const std::vector<Waiting>& runs, const Design* loaded) {
  double cycles = chip::rates::launch;
  for (size_t loop = 0; loop < chain.loops();) {
    const std::optional<Stretch> pass = next_pass(chain, loop);
    cycles += pass ? pass->cycles : chain.cycles_alone(loop) + chip::rates::launch;
    cycles += change(loaded, pass ? chain.link(loop).design : own_design(runs[loop]));
    loop = pass ? pass->end : loop + 1;
  }
  return cycles;
}

}  // namespace

// A time loop has few boxes, and uses its plans again and again. Where bounds move, each plan serves once.
bool Chooser::needs_a_dear_plan(const Stage& stage) {
  std::vector<Index> key{reinterpret_cast<Index>(stage.link)};
  for (const Triple& each : {stage.iterations.begin, stage.iterations.end})
    key.insert(key.end(), each.begin(), each.end());
  const bool is_new = seen_.size() < most_seen ? seen_.insert(std::move(key)).second : !seen_.count(key);
  return is_new && seen_.size() > planned_freely;
}

double Chooser::planning_cycles(const Chain& chain) {
  double cycles = 0;
  for (size_t loop = 0; loop < chain.loops(); ++loop)
    cycles += plan_cycles * needs_a_dear_plan(chain.stages[chain.starts[loop]]);
  return cycles;
}

bool Chooser::should_chain(const Chain& chain, const std::vector<Waiting>& runs) {
  const Design* const loaded = npu::loaded_design();
  const Company& program = chain.link(0).program;
  const bool is_there = loaded && loaded->chain_bytes, is_lone = chain.loops() == 1;
  const double alone = cycles_one_by_one(chain, runs, loaded), planning = planning_cycles(chain);
  if (planning >= alone) return false;

  // A loop's own design was planned with more care. But where later runs stand to gain, starting here saves a change.
  const bool is_a_good_start =
      !loaded && program.has_all && program.is_crowded && (program.keeps_data || alone > large_run_cycles);
  const double handicap = !is_lone || is_there ? 1 : is_a_good_start ? 1 / doubt : doubt;
  const double saved = alone - planning - handicap * cycles_in_passes(chain, runs, is_there ? loaded : nullptr);
  if (saved <= 0) return false;

  // Another design costs as much as many loops. So unless one for chains is there, or can stay for good, chains must
  // first have shown that they would have paid for the change, and for the change back.
  forgone_ += saved;
  return is_there || !loaded || (program.has_all && !is_lone) || forgone_ >= 2.0 * chip::rates::reconfiguration;
}

}  // namespace fortlift::aie::chain
