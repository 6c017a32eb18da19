#include "chain/runner.h"

#include <limits>

#include "chain/batch.h"
#include "chain/plans.h"
#include "chain/record.h"
#include "elements.h"
#include "run.h"

namespace fortlift::aie::chain {
namespace {

constexpr Range everywhere{0, std::numeric_limits<Address>::max()};

}  // namespace

void Runner::run(const std::vector<Waiting>& runs) {
  Chain chain(runs);
  pay(debts_.due_before(chain));
  chain.may_leave_debts = debts_.are_worthwhile();
  const bool chains = choice_ == Choice::chains || cpu_share_asked() || chooser_.should_chain(chain, runs);
  for (size_t next = 0; next < runs.size();) {
    const size_t first = next;
    if (chains) next = run_chained(chain, runs, first);
    if (next == first) run_by_itself(runs[next++]);
  }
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
    const RecordedPass recorded(chain, runs, first, stretch->end, pass, *plan);
    Payers payers;
    for (size_t loop = first; loop < stretch->end; ++loop)
      payers.push_back({runs[loop].place, chain.cycles_alone(loop) - chip::rates::launch, recorded.record});
    if (!batch.add(pass, plan, payers, &last)) break;
    recorded.count();
    debts_.add(pass);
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
  record_run_by_itself(run);
}

void Runner::pay(const std::vector<Debt>& debts) {
  if (debts.empty()) return;
  Batch batch(*last_design_, homes);
  for (const Debt& debt : debts) batch.pay(debt, last_place_);
  batch.submit();
}

void Runner::settle_all() { settle(everywhere); }

void Runner::before_release(Range range) {
  debts_.forgive(range);
  settle(range);
  homes.forget(range);
}

void Runner::bring_home(Range range) {
  settle(range);
  const std::vector<Field> fields = homes.away(range);
  if (fields.empty()) return;
  Batch batch(*last_design_, homes);
  for (const Field& field : fields) batch.bring_home(field, last_place_);
  batch.submit();
}

void Runner::make_way() {
  bring_home(everywhere);
  chooser_.note_a_loop_that_cannot_chain();
}

}  // namespace fortlift::aie::chain
