// Runs deferred loops in their order: as chains where that pays, and else one by one.
#pragma once

#include "chain/choice.h"
#include "chain/debts.h"
#include "chain/homes.h"

namespace fortlift::aie::chain {

class Runner {
 public:
  enum class Choice { the_faster, chains };
  explicit Runner(Choice choice) : choice_(choice) {}

  void run(const std::vector<Waiting>& runs);
  // Afterwards those bytes are up to date, wherever they lie.
  void settle(Range range) { pay(debts_.due_before_using(range)); }
  void settle_all();
  void bring_home(Range range);
  void before_release(Range range);
  // A loop whose bounds keep moving is split by its own text, which needs no plan.
  bool is_worth_sharing(const Waiting& run) { return !chooser_.needs_a_dear_plan(run.stages[0]); }
  // For a loop that cannot be in a chain.
  void make_way();

  Homes homes;

 private:
  size_t run_chained(const Chain& chain, const std::vector<Waiting>& runs, size_t first);
  void run_by_itself(const Waiting& run);
  void pay(const std::vector<Debt>& debts);

  const Choice choice_;
  Chooser chooser_;
  Debts debts_;
  const Design* last_design_ = nullptr;
  const char* last_place_ = nullptr;
};

}  // namespace fortlift::aie::chain
