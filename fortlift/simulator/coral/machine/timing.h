// The cycle model.
#pragma once

#include <algorithm>

#include "instruction.h"

namespace coral {

using Cycle = uint64_t;

// A queue that holds `depth` entries: the next may enter when the oldest has left.
template <unsigned depth>
class Window {
 public:
  Cycle vacancy() const { return leaves_[next_]; }
  void add(Cycle leaves) { leaves_[next_] = leaves, next_ = (next_ + 1) % depth; }

 private:
  Cycle leaves_[depth] = {};
  unsigned next_ = 0;
};

// A stage that passes `width` entries a cycle, in order.
template <unsigned width>
class Stage {
 public:
  Cycle pass(Cycle ready) {
    if (ready > now_) now_ = ready, used_ = 0;
    if (used_ == width) now_++, used_ = 0;
    used_++;
    return now_;
  }
  void close() { used_ = width; }
  Cycle now() const { return now_; }

 private:
  Cycle now_ = 0;
  unsigned used_ = 0;
};

class Timing {
 public:
  static constexpr unsigned external_row = 3;

  void account(const Instruction& in, uint32_t pc, uint32_t next_pc, unsigned busy_cycles, const VectorWork& work);
  Cycle idle() const { return std::max(dispatch_.now() + 1, finished_); }
  Cycle next_access() const { return std::max(dispatch_.now(), memory_free_); }
  Cycle load_store_cycles() const { return memory_busy_; }

 private:
  Cycle vector_arithmetic(Cycle start, const VectorWork& work);
  Cycle vector_memory(Cycle start, bool store, const VectorWork& work);
  Cycle operands_ready(const VectorWork& work, unsigned step, unsigned steps) const;

  Stage<4> dispatch_;
  Stage<3> vector_dispatch_;
  Stage<2> alus_, multipliers_, float_units_;
  Window<4> memory_queue_;
  Window<8> vector_queue_;
  Window<16> reorder_buffer_;
  Cycle ready_[64] = {}, vector_ready_[32] = {};
  Cycle fetched_ = 0, finished_ = 0, retired_ = 0, configured_ = 0;
  Cycle multiplier_free_ = 0, divider_free_ = 0, float_free_ = 0, memory_free_ = 0;
  Cycle vector_divider_free_ = 0, permuter_free_ = 0, memory_busy_ = 0;
};

}  // namespace coral
