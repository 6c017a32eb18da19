// Runs deferred loops in their order: as chains where that pays, and else one by one.
#pragma once

#include "chain/choice.h"
#include "chain/homes.h"

namespace fortlift::aie::chain {

class Runner {
 public:
  enum class Choice { the_faster, chains };
  explicit Runner(Choice choice) : choice_(choice) {}

  void run(const std::vector<Waiting>& runs);
  void bring_home(Range range);
  // For a loop that cannot be in a chain.
  void make_way();

  Homes homes;

 private:
  size_t run_chained(const Chain& chain, const std::vector<Waiting>& runs, size_t first);
  void run_by_itself(const Waiting& run);

  const Choice choice_;
  Chooser chooser_;
  const Design* last_design_ = nullptr;
  const char* last_place_ = nullptr;
};

}  // namespace fortlift::aie::chain
