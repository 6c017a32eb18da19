// The log in which the stand-in notes each operation and where its operands came from. The machine schedules it.
#pragma once

#include "core_hooks.hpp"

namespace aie_sim {

// The number of the log's entry that made a value, or 0 if none did.
using Origin = uint32_t;

// machine/expansion.cc says which instructions each stands for. The operands are origins unless named.
enum class Operation : uint8_t {
  block,         // a basic block of the kernel begins
  load,          // nothing, the address, the promise; the width counts accesses of 256 bits
  store,         // the value, and then likewise
  scalar_load,   // nothing, the address, the promise; the width is 0 on the stack
  scalar_store,  // likewise
  set_mode,
  constants,      // nothing, a digest of the lanes
  broadcast,      // the scalar load if there was one, the word
  mask_constant,  // nothing, the word
  mask_logic,
  mask_test,  // gives a scalar, which a branch may wait for
  read_lane,  // the vector, the lane
  part,       // the vector, which part, of how many
  join,
  lanewise,  // integer arithmetic, logic and selection, and the least or greatest of anything but floats
  exclusive_or,
  shuffle,  // two vectors, a count
  compare,
  equality,
  float_compare,
  float_choice,  // the least or greatest
  clear,
  float_add,
  integer_add,  // of accumulators
  widen_bfloat16,
  narrow_bfloat16,
  widen_to_32,  // the vector, the shift
  widen_to_64,  // likewise
  narrow,       // the accumulator, the shift
  floor,        // the bfloat16s, the shift
  to_float,     // the vector, the shift
  to_fixed,     // likewise
  // Each product has two factors, and then the sum that it is added to.
  bfloat16_product,
  float_product,
  narrow_product,  // of integers of 8 or 16 bits
  mixed_product,   // of those and 32-bit ones
  word_product,
  bfloat16_matrices,
  float_matrices,
  integer_matrices,
};

struct alignas(8) Entry {
  Operation operation;
  uint8_t width;     // how often the instructions are repeated, which is once for each register of the result
  uint16_t variant;  // tells operations of one kind apart, so that only a true repeat is taken for one
  uint32_t operands[3];
};

// A ring. kernel_call.cc appends to it from assembly code too, which knows this layout.
struct Log {
  static constexpr uint32_t length = 1 << 16;
  static constexpr uint32_t backlog = 1024;  // unread entries, few enough to stay in the host's cache
  Origin last;
  Origin read_by;    // when the machine must next catch up
  uint32_t promise;  // the innermost `__restrict` parameter in force
  Origin native;     // of the latest value that has a compiler's vector type, and so no room for its origin
  Entry entries[length];
  // The unread entries that tell one passage from another: blocks, and accesses whose width only the run can know.
  uint32_t landmark_count;
  Origin landmarks[2 * backlog];  // the machine catches up at the first that is past `read_by`
};

// The machine defines it.
extern Log log;

}  // namespace aie_sim
