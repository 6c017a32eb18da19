// Divides a queue's loops into passes.
#pragma once

#include "chain/pass.h"
#include "chain/waiting.h"

namespace fortlift::aie::chain {

struct Chain {
  explicit Chain(const std::vector<Waiting>& runs);

  std::vector<Field> fields;
  std::vector<Stage> stages;
  std::vector<size_t> starts{0};  // the first stage of each loop, and then their end
  bool may_leave_debts = false;

  size_t loops() const { return starts.size() - 1; }
  const Link& link(size_t loop) const { return *stages[starts[loop]].link; }
  Pass pass(size_t first, size_t end) const;
  // An estimate for the loop on its own design, with its launch.
  double cycles_alone(size_t loop) const;
};

struct Stretch {
  size_t end;  // of its loops
  double cycles;
};

// The pass from that loop on which takes least for the work that it does. Nothing if not even that loop fits.
std::optional<Stretch> next_pass(const Chain& chain, size_t first);

}  // namespace fortlift::aie::chain
