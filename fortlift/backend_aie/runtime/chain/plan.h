// A pass's plan: its tiles, and the commands and DMA tasks for those. A time loop needs few, and each is made once.
#pragma once

#include <memory>

#include "chain/column.h"
#include "chain/estimate.h"

namespace fortlift::aie::chain {

// What the columns do between two waits for them all.
struct Round {
  std::vector<Queue> queues;  // in and out, for each column that works
  double slowest = 0;
};

struct Plan {
  Storage storage;
  std::vector<Round> rounds;
  std::unique_ptr<char, bool (*)(char*)> commands{nullptr, nullptr};  // in device memory
  Index command_bytes = 0;
  PassEffort effort = {};
};

// An estimate, without a launch. Nothing if the pass does not fit the cores.
std::optional<double> cycles_of(const Pass& pass, const Design& design);
// Null if the tiles of that estimate do not fit after all. Then the estimate moves on to the next best.
std::shared_ptr<const Plan> plan_of(const Pass& pass, const Design& design);

}  // namespace fortlift::aie::chain
