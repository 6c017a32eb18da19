#include "chain/division.h"

#include "chain/estimate.h"
#include "chain/plans.h"

namespace fortlift::aie::chain {
namespace {

constexpr size_t most_stages = 96;  // in a pass

// The loops of one time step, or all that there are.
size_t period_of(const Chain& chain, size_t first, size_t end) {
  size_t period = 1;
  for (size_t loop = first; loop + period < end;) {
    const bool repeats = &chain.link(loop) == &chain.link(loop + period);
    loop = repeats ? loop + 1 : first;
    period += !repeats;
  }
  return period;
}

}  // namespace

// A field keeps the subscripts that its first loop gave it.
Chain::Chain(const std::vector<Waiting>& runs) {
  for (const Waiting& run : runs) {
    const auto translate = [&](Reference& reference) {
      const Field& own = run.fields[reference.field];
      auto known = std::find_if(fields.begin(), fields.end(), [&](const Field& each) { return each.home == own.home; });
      if (known == fields.end()) known = fields.insert(known, own);
      reference.field = known - fields.begin();
      for (int d : {X, Y, Z}) reference.offset[d] += known->box.begin[d] - own.box.begin[d];
    };
    for (Stage stage : run.stages) {
      std::for_each(stage.reads.begin(), stage.reads.end(), translate);
      std::for_each(stage.writes.begin(), stage.writes.end(), translate);
      stages.push_back(std::move(stage));
    }
    starts.push_back(stages.size());
  }
}

Pass Chain::pass(size_t first, size_t end) const {
  Pass pass(fields, stages, starts[first], starts[end]);
  if (may_leave_debts && end == loops() && stages.back().reduces()) pass.put_off_copies();
  return pass;
}

double Chain::cycles_alone(size_t loop) const {
  double cycles = chip::rates::launch;
  for (size_t stage = starts[loop]; stage < starts[loop + 1]; ++stage)
    cycles += chain::cycles_alone(stages[stage], fields);
  return cycles;
}

std::optional<Stretch> next_pass(const Chain& chain, size_t first) {
  const Design& design = *chain.link(first).design;
  size_t end = first + 1;
  while (end < chain.loops() && chain.link(end).design == &design &&
         chain.starts[end + 1] - chain.starts[first] <= most_stages)
    ++end;

  std::optional<Stretch> best;
  double best_rate = 0;
  const auto improves = [&](size_t loops) {
    const std::optional<double> cycles = cycles_of(chain.pass(first, first + loops), design);
    double work = 0;
    for (size_t loop = first; loop < first + loops; ++loop) work += chain.cycles_alone(loop) - chip::rates::launch;
    if (!cycles || work / (*cycles + 1) <= best_rate) return false;
    best_rate = work / (*cycles + 1);
    best = {first + loops, *cycles};
    return true;
  };
  const size_t most = end - first, period = period_of(chain, first, end);
  for (size_t steps = 1; improves(std::min(steps * period, most)) && steps * period < most;) steps += 1 + steps / 4;
  // A whole step may not fit, or only in tiles that are too small.
  for (size_t loops = period; loops > 1 && (!best || best->end <= first + period);) {
    loops = loops * 3 / 4;
    if (!improves(loops) && best && 2 * loops < best->end - first) break;
  }
  // The last pass stores the most, so it always seems the worst. But putting it off only adds one more.
  if (best && best->end < end && end - best->end <= best->end - first && end == chain.loops()) {
    const std::optional<double> rest = cycles_of(chain.pass(best->end, end), design);
    const std::optional<double> whole = rest ? cycles_of(chain.pass(first, end), design) : std::nullopt;
    if (whole && *whole < best->cycles + *rest) return Stretch{end, *whole};
  }
  return best;
}

}  // namespace fortlift::aie::chain
