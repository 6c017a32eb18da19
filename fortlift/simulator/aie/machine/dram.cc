#include "dram.h"

#include "memory.h"
#include "fortlift_chip.h"

namespace fortlift::simulator {

int64_t Dram::busy_until() {
  auto after = [](double time, const Demand& demand) {
    return demand.bytes ? std::max<double>(time, demand.queued_at) + demand.bytes / chip::rates::dram_bytes : time;
  };
  for (; !demands_.empty() && demands_.front().is_complete; demands_.pop_front()) {
    settled_until_ = after(settled_until_, demands_.front());
  }
  double time = settled_until_;
  for (const Demand& demand : demands_) time = after(time, demand);
  return static_cast<int64_t>(time);
}

double dram_bytes_per_word(uint64_t run_words) {
  uint64_t lines = (run_words * kWordBytes + chip::rates::dram_line_bytes - 1) / chip::rates::dram_line_bytes;
  return static_cast<double>(lines * chip::rates::dram_line_bytes + chip::rates::dram_run_bytes) / run_words;
}

}  // namespace fortlift::simulator
