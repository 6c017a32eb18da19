// The SoC's descriptor DMA engine. No timing is published for it, so its cycles are assumed.
#pragma once

#include "coral_sim.h"
#include "memory.h"
#include "trace.h"

namespace coral {

class Dma {
 public:
  static constexpr uint32_t base = 0x40050000;

  Dma(Memories& memories, coral_sim_counters& counters, Trace& trace, uint32_t external_wait)
      : memories_(memories), counters_(counters), trace_(trace), external_wait_(external_wait) {}

  static bool owns(uint32_t address) { return address - base < 4096; }
  uint32_t read(uint32_t address, uint64_t now);
  void write(uint32_t address, uint32_t value, uint64_t now);

  // A transfer is in flight until the program has read a register that shows otherwise, however long it waited.
  bool in_flight() const { return finished_ < chain_.size(); }
  void check_race(uint32_t address, uint32_t size, bool store) const;

 private:
  struct Transfer {
    uint32_t descriptor, from, to, bytes, beat;
    bool from_fixed, to_fixed;
    uint64_t end;  // the cycle
  };

  void start(uint64_t now);
  void finish(const Transfer& transfer);
  uint32_t round_trip(const Memory& memory) const;

  Memories& memories_;
  coral_sim_counters& counters_;
  Trace& trace_;
  uint32_t external_wait_;
  uint32_t control_ = 0, first_descriptor_ = 0;
  bool aborted_ = false;
  std::vector<Transfer> chain_;
  size_t finished_ = 0;
};

}  // namespace coral
