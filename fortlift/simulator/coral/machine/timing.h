// The cycle model. It follows each instruction through the stages of the RTL, in program order, and notes when each
// register, unit and queue is next free. docs/coral.md gives the sources of its figures.
#pragma once

#include <algorithm>

#include "instruction.h"

namespace coral {

using Cycle = uint64_t;

// A queue that holds `depth` entries: the next may enter when the oldest has left.
template <unsigned depth>
class Queue {
 public:
  Cycle vacancy() const { return leaves_[next_]; }
  void add(Cycle leaves) {
    leaves_[next_] = leaves;
    next_ = (next_ + 1) % depth;
  }

 private:
  Cycle leaves_[depth] = {};
  unsigned next_ = 0;
};

// A stage that passes `width` entries a cycle, in order.
template <unsigned width>
class Stage {
 public:
  Cycle pass(Cycle ready) {
    if (ready > now_ || used_ == width) {
      now_ = std::max(ready, now_ + 1);
      used_ = 0;
    }
    used_++;
    return now_;
  }
  Cycle pass_alone(Cycle ready) {
    close();
    Cycle at = pass(ready);
    close();
    return at;
  }
  void close() { used_ = width; }
  Cycle now() const { return now_; }

 private:
  Cycle now_ = 0;
  unsigned used_ = 0;
};

// When an instruction's scalar result can be forwarded, and when the instruction has left the core.
struct Completion {
  Cycle result, retired;
};

// The vector unit splits each instruction into micro-operations of one register, and starts them in order.
class VectorPipeline {
 public:
  Completion compute(Cycle dispatched, const VectorWork& work);
  // `bus` is when the load/store unit takes the instruction up, and becomes when it can take the next.
  Completion move(Cycle dispatched, bool store, const VectorWork& work, Cycle& bus);

 private:
  Cycle start(Cycle earliest);
  void finish(Cycle done);
  Cycle ready(const Registers& group, unsigned step, unsigned steps) const;
  void written(unsigned number, Cycle done);
  Cycle execute(Cycle at, const VectorWork& work, unsigned step);

  Stage<2> decoder_;
  Stage<3> dispatcher_;
  Stage<2> alus_, multipliers_, float_units_;
  Stage<4> retirement_;
  Queue<16> reorder_buffer_;
  Cycle ready_[32] = {};
  Cycle divider_free_ = 0, permuter_free_ = 0, reducer_free_ = 0, handed_over_ = 0;
};

class Timing {
 public:
  static constexpr unsigned external_row = 3;

  void account(const Instruction& in, uint32_t pc, uint32_t next_pc, unsigned busy_cycles, const VectorWork& work);
  Cycle idle() const { return retired_; }
  Cycle next_access() const { return std::max(dispatch_.now(), memory_free_); }
  Cycle load_store_cycles() const { return memory_busy_; }

 private:
  Cycle fetch(uint32_t pc);
  Cycle dispatch(const Instruction& in, Cycle earliest);
  Cycle enter_memory_unit(Cycle dispatched);

  VectorPipeline vector_;
  Stage<4> dispatch_;
  Queue<8> instruction_buffer_;
  Queue<4> memory_queue_;
  Queue<16> retirement_buffer_;
  Cycle ready_[64] = {};
  Cycle fetched_ = 0, retired_ = 0, configured_ = 0;
  Cycle multiplier_free_ = 0, divider_free_ = 0, float_free_ = 0, memory_free_ = 0, memory_busy_ = 0;
  uint32_t next_in_row_ = 0, fields_in_group_ = 0;
};

}  // namespace coral
