// The architectural state of one run.
#pragma once

#include "coral_sim.h"
#include "dma.h"
#include "instruction.h"
#include "memory.h"
#include "program.h"
#include "timing.h"

namespace coral {

struct VectorType {
  uint32_t word = 1u << 31;  // vill
  unsigned bits = 8;         // SEW
  int log_lmul = 0;

  bool illegal() const { return word >> 31; }
  bool tail_agnostic() const { return word & 0x40; }
  bool mask_agnostic() const { return word & 0x80; }
  unsigned capacity() const { return (8 * row_bytes << (log_lmul + 3) >> 3) / bits; }  // VLMAX
};

struct Core {
  Core(const coral_sim_config& config, Memories& memories, coral_sim_counters& counters, Trace& trace);

  // Runs to mpause. On a Fault, `pc` is the instruction at fault.
  void run(const Program& program, std::vector<Instruction>& code, uint64_t limit);

  struct Access {
    uint8_t* bytes;
    unsigned row_cycles;
  };
  Access access(uint32_t address, uint32_t size, bool store) {
    if (memories.dtcm.holds(address, size) && !dma.in_flight()) [[likely]]
      return {memories.dtcm.at(address), 1};
    return distant_access(address, size, store);
  }
  uint32_t load(uint32_t address, uint32_t size);
  void store(uint32_t address, uint32_t size, uint32_t value);
  uint32_t read_csr(unsigned number);
  void write_csr(unsigned number, uint32_t value);

  const coral_sim_config& config;
  Memories& memories;
  coral_sim_counters& counters;
  Trace& trace;
  Dma dma;
  Timing timing;

  uint32_t pc = 0, next_pc = 0;
  bool halted = false;
  uint32_t r[64];  // the integer registers, and then the bits of the float ones
  uint32_t mstatus = 0, mtvec = 0, mscratch = 0;
  unsigned frm = 0, vxrm = 0;  // the host's floating-point environment holds fflags
  bool vxsat = false;
  VectorType type;
  unsigned vl = 0;
  alignas(16) uint8_t v[32 * row_bytes];

  // Left by a handler for the cycle model.
  unsigned busy_cycles = 0;  // of the bus or the divider
  VectorWork work;

 private:
  Access distant_access(uint32_t address, uint32_t size, bool store);
  void count_arithmetic(const Instruction& in, uint32_t address);
  void check_stack();
  bool on_stack(uint32_t address) const { return address - stack_start_ < stack_end_ - stack_start_; }

  uint32_t stack_start_ = 0, stack_end_ = 0;
  // For each integer register, 0 unless its value derives from a load; then 1 + the operations not yet counted.
  uint64_t lineage_[64] = {};
};

}  // namespace coral
