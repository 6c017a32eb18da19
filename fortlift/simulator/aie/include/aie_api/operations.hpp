// How the stand-in notes an operation in the log.
#pragma once

#include "operation_log.hpp"

namespace aie_sim {

struct Work {
  Operation operation;
  unsigned width = 1;
  unsigned results = 0;  // of arithmetic, one for each lane
};

// How many instructions a width of one takes.
constexpr unsigned instructions(Operation operation) {
  switch (operation) {
    case Operation::part:
    case Operation::join: return 0;
    case Operation::constants:
    case Operation::equality: return 2;
    case Operation::float_compare: return 3;
    case Operation::float_choice:
    case Operation::mixed_product: return 4;
    case Operation::exclusive_or: return 5;
    case Operation::word_product: return 8;
    case Operation::to_float: return 9;
    case Operation::to_fixed: return 14;
    case Operation::float_product: return 19;
    case Operation::float_matrices: return 29;
    default: return 1;
  }
}

template <auto Function>
static constexpr char identity = 0;

// `Function` is what the lanes compute, where the operation alone does not say.
template <Work work, auto Function = 0>
AIE_SIM_FUNCTION Origin issue(uint32_t a = 0, uint32_t b = 0, uint32_t c = 0) {
  if constexpr (work.results > 0) core.counters.vector_elements += work.results;
#ifdef AIE_SIM_MARK_SLOTS
  // Leaves the count in the assembly text, from which the size of the core's code is estimated.
  asm volatile("# slots %c0" ::"i"(work.width * instructions(work.operation)));
#endif
  const Origin origin = ++log.last;
  const auto variant = uint16_t(reinterpret_cast<uintptr_t>(&identity<Function>));
  // In two writes. Unless they are volatile, GCC gathers the fields in a vector register, which holds up the lanes.
  typedef volatile uint64_t __attribute__((may_alias)) Half;
  Half* halves = reinterpret_cast<Half*>(&log.entries[origin % Log::length]);
  halves[0] = uint8_t(work.operation) | work.width << 8 | uint32_t{variant} << 16 | uint64_t{a} << 32;
  halves[1] = b | uint64_t{c} << 32;
  return origin;
}

// A load or store of so many times 256 bits.
template <Operation operation, unsigned width>
AIE_SIM_FUNCTION Origin issue_access(const void* address, Origin stored = 0) {
  return issue<Work{operation, width}>(stored, uint32_t(reinterpret_cast<uintptr_t>(address)), log.promise);
}

}  // namespace aie_sim
