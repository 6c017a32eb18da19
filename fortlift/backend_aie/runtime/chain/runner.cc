#include "chain/runner.h"

#include <limits>

#include "chain/batch.h"
#include "elements.h"
#include "npu.h"
#include "run.h"

namespace fortlift::aie::chain {
namespace {

constexpr double doubt = 1.4;  // by which an estimate may be off
constexpr double large_run_cycles = 3.0 * chip::rates::launch;
constexpr Range everywhere{0, std::numeric_limits<Address>::max()};

double change(const Design*& loaded, const Design* next) {
  return npu::change_cycles(std::exchange(loaded, next), *next);
}

const Design* own_design(const Waiting& run) { return run.loop->graphs.begin()->design; }

}  // namespace

void Runner::run(const std::vector<Waiting>& runs) {
  const Chain chain(runs);
  const bool chains = choice_ == Choice::chains || should_chain(chain, runs);
  for (size_t next = 0; next < runs.size();) {
    const size_t first = next;
    if (chains) next = run_chained(chain, runs, first);
    if (next == first) run_by_itself(runs[next++]);
  }
}

// Another design costs as much as many loops. So unless one for chains is there, or can stay for good, chains must
// first have shown that they would have paid for the change, and for the change back.
bool Runner::should_chain(const Chain& chain, const std::vector<Waiting>& runs) {
  const Design* const loaded = npu::loaded_design();
  const bool is_there = loaded && loaded->chain_bytes, can_stay = chain.link(0).program.has_all;
  double alone = 0, chained = chip::rates::launch;
  const Design *own = loaded, *shared = is_there ? loaded : chain.link(0).design;
  for (size_t loop = 0; loop < chain.loops(); ++loop)
    alone += chain.cycles_alone(loop) + change(own, own_design(runs[loop]));
  for (size_t loop = 0; loop < chain.loops();) {
    const std::optional<Stretch> pass = next_pass(chain, loop);
    chained += pass ? pass->cycles : chain.cycles_alone(loop) + chip::rates::launch;
    chained += change(shared, pass ? chain.link(loop).design : own_design(runs[loop]));
    loop = pass ? pass->end : loop + 1;
  }
  // A loop's own design was planned with more care. But where later runs stand to gain, starting here saves a change.
  const bool is_promising = chain.link(0).program.keeps_data || alone > large_run_cycles;
  if (chain.loops() == 1 && !is_there) chained *= can_stay && is_promising && !loaded ? 1 / doubt : doubt;
  if (chained >= alone) return false;
  forgone_ += alone - chained;
  return is_there || !loaded || (can_stay && chain.loops() > 1) || forgone_ >= 2.0 * chip::rates::reconfiguration;
}

// Runs the loops from `first` on, for as long as they have one design and fit. Gives the first that is left.
size_t Runner::run_chained(const Chain& chain, const std::vector<Waiting>& runs, size_t first) {
  const Design& design = *chain.link(first).design;
  const Call last(runs.back().loop->nest, runs.back().arguments.data());  // no other has reductions
  Batch batch(design, homes);
  while (first < runs.size() && chain.link(first).design == &design) {
    const std::optional<Stretch> stretch = next_pass(chain, first);
    if (!stretch) break;
    const Pass pass = chain.pass(first, stretch->end);
    const std::shared_ptr<const Plan> plan = plan_of(pass, design);
    if (!plan) continue;  // its estimate has risen, and another pass may now be better
    Payers payers;
    for (size_t loop = first; loop < stretch->end; ++loop)
      payers.emplace_back(runs[loop].place, chain.cycles_alone(loop) - chip::rates::launch);
    if (!batch.add(pass, plan, payers, &last)) break;
    last_place_ = runs[first].place;
    last_design_ = &design;
    first = stretch->end;
  }
  batch.submit();
  for (const auto& [reduction, words] : batch.shares) {
    const Variable& variable = last.variable(reduction->access);
    char* const total = last.element(reduction->access, {});
    touch(total, variable.bytes, Touch::writes);
    combine(variable, reduction->combiner, &words, total);
  }
  return first;
}

void Runner::run_by_itself(const Waiting& run) {
  bring_home(everywhere);
  Call call(run.loop->nest, run.arguments.data());
  Usage usage = {};
  usage.place = run.place;
  run_alone(*run.loop, call, usage);
  record_deferred_work(run.place, usage);
}

void Runner::bring_home(Range range) {
  const std::vector<Field> fields = homes.away(range);
  if (fields.empty()) return;
  Batch batch(*last_design_, homes);
  for (const Field& field : fields) batch.bring_home(field, last_place_);
  batch.submit();
}

void Runner::make_way() {
  bring_home(everywhere);
  forgone_ = 0;
}

}  // namespace fortlift::aie::chain
