// A pass's plan: its tiles, and the commands and DMA tasks for those.
#pragma once

#include <memory>

#include "chain/column.h"
#include "chain/estimate.h"
#include "chain/search.h"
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

constexpr Index share_steps = 16;  // each cut needs a plan, so one that is being learnt moves in these

// Null if a tile does not fit a core, or there is no memory.
std::shared_ptr<Plan> make_plan(const Pass& pass, const Design& design, const Tiling& tiling,
                                std::shared_ptr<CpuShare> share);

}  // namespace fortlift::aie::chain
