// What a core does for chains of loops: it obeys commands, which the host sends among the rows of the arrays.
//
// The design calls `take` for each packet that arrives, `give` for each that is then due, and `work` after either.
#pragma once

#include <stdint.h>

#include "fortlift_chip.h"

namespace fortlift::chain {

// A kernel's view of its command. Places count in words of scratch.
struct Call {
  const uint16_t* command;
  int32_t* scratch;

  int count() const { return command[1]; }
  const int32_t* scalars() const { return scratch + command[2]; }
  template <typename T>
  T* row(int operand) const {
    return reinterpret_cast<T*>(scratch + command[3 + operand]);
  }
  int32_t integer(int operand) const { return command[3 + operand] | uint32_t{command[4 + operand]} << 16; }
};

using Kernel = void (*)(const uint16_t* command, int32_t* scratch);

void take(const Kernel* kernels, int32_t* state, int32_t* scratch, const int32_t* in);
void work(const Kernel* kernels, int32_t* state, int32_t* scratch);
void give(const Kernel* kernels, int32_t* state, int32_t* scratch, int32_t* out);

}  // namespace fortlift::chain
