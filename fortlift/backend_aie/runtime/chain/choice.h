// Whether deferred loops run as chains, or each on its own design.
#pragma once

#include <set>

#include "chain/division.h"

namespace fortlift::aie::chain {

class Chooser {
 public:
  bool should_chain(const Chain& chain, const std::vector<Waiting>& runs);
  // Whether its boxes are new, after many others have been.
  bool needs_a_dear_plan(const Stage& stage);
  void note_a_loop_that_cannot_chain() { forgone_ = 0; }

 private:
  double planning_cycles(const Chain& chain);

  std::set<std::vector<Index>> seen_;  // the loops so far, each with its boxes
  double forgone_ = 0;  // the cycles that chains would have saved, since a loop ran that cannot be in one
};

}  // namespace fortlift::aie::chain
