// The CPU's tiles of a pass. Each thread does as a column of cores would, with the same commands and transfers, so its
// rows stay in its cache.
#pragma once

#include <future>

#include "chain/plan.h"

namespace fortlift::aie::chain {

// The memory of each slot of a plan. One that is not used is empty.
using Slots = std::vector<Range>;

class CpuSide {
 public:
  // It begins at once. `table` is what the cores would get, in whole packets.
  CpuSide(const Pass& pass, const Plan& plan, const Design& design, const Slots& slots,
          std::vector<std::int32_t> table);

  void wait() const { done_.wait(); }
  // Once the NPU has finished too, it stores what had to wait. Gives each core's packet of totals.
  std::vector<std::int32_t> finish();
  double seconds() const { return seconds_; }

 private:
  class Worker;
  struct Results {
    std::vector<std::int32_t> totals;
    std::vector<std::pair<Address, std::vector<std::int32_t>>> held_back;
  };
  void run();
  Range stored_by(const Side& side, int field) const;
  void claim_stored() const;

  const Pass& pass_;
  const Plan& plan_;
  const Design& design_;
  const Slots& slots_;
  const std::vector<std::int32_t> table_;
  std::vector<void (*)(const std::uint16_t*, std::int32_t*)> kernels_;
  std::vector<std::vector<Range>> contested_;  // the parts of each slot that are in lines which the NPU may write
  std::vector<Results> results_;
  double seconds_ = 0;
  std::future<void> done_;
};

}  // namespace fortlift::aie::chain
