// A pass's plan: its tiles, and the commands and DMA tasks for those. A time loop needs few, and each is made once.
#pragma once

#include <memory>

#include "chain/column.h"
#include "chain/estimate.h"
#include "launch/share.h"

namespace fortlift::aie::chain {

// What the columns do between two waits for them all.
struct Round {
  std::vector<Queue> queues;  // in and out, for each column that works
  double slowest = 0;
};

// The tiles of the NPU, or those of the CPU.
struct Side {
  std::vector<Round> rounds;
  std::vector<Boxes> read;  // of each field
  std::vector<Box> stored;  // the hull of that, for each field
};

struct Plan {
  Storage storage;
  Side npu, cpu;
  Mixture cut;                                                        // of the slices, or else of the elements
  std::shared_ptr<CpuShare> share;                                    // which is to learn how that went
  std::unique_ptr<char, bool (*)(char*)> commands{nullptr, nullptr};  // in device memory
  Index command_bytes = 0;
  PassEffort effort = {};
};

// An estimate, without a launch. Nothing if the pass does not fit the cores.
std::optional<double> cycles_of(const Pass& pass, const Design& design);
// Null if the tiles of that estimate do not fit after all. Then the estimate moves on to the next best.
std::shared_ptr<const Plan> plan_of(const Pass& pass, const Design& design);

}  // namespace fortlift::aie::chain
