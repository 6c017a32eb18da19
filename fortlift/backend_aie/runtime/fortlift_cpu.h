// What a chain's kernels need to run on the CPU, when FORTLIFT_CPU_SHARE gives that some of the tiles.
// A kernel works out both arms of every choice, so nothing here may trap. Library headers would be slow to compile.
#pragma once

#include "fortlift_index.h"

namespace fortlift::cpu {

using namespace index;

// A kernel's view of its command, as in the cores' fortlift_chain.h.
struct Call {
  const std::uint16_t* command;
  int32_t* scratch;

  int count() const { return command[1]; }
  template <typename T>
  T* row(int operand) const {
    return reinterpret_cast<T*>(scratch + command[3 + operand]);
  }
  int32_t integer(int operand) const { return command[3 + operand] | std::uint32_t{command[4 + operand]} << 16; }
  template <typename T>
  T scalar(int word) const {
    T value;
    __builtin_memcpy(&value, scratch + command[2] + word, sizeof value);
    return value;
  }
};

template <typename To, typename From>
To bitcast(From from) {
  To to;
  __builtin_memcpy(&to, &from, sizeof to);
  return to;
}

// Of a NaN and a number, these give the number.
template <typename T> T fmin(T a, T b) { return b < a || a != a ? b : a; }
template <typename T> T fmax(T a, T b) { return b > a || a != a ? b : a; }

}  // namespace fortlift::cpu
