// The integer arithmetic of subscripts, bounds and guards in generated host code.
// Like the device's, it wraps and never traps, since it also runs where the loop's IFs would not lead.
#pragma once

#include <initializer_list>

#include "fortlift_loop.h"

namespace fortlift::index {

using std::int16_t, std::int32_t, std::int64_t, std::int8_t, std::uint64_t;

template <typename T> T add(T a, T b) { return T(uint64_t(a) + uint64_t(b)); }
template <typename T> T sub(T a, T b) { return T(uint64_t(a) - uint64_t(b)); }
template <typename T> T mul(T a, T b) { return T(uint64_t(a) * uint64_t(b)); }
template <typename T> T neg(T a) { return sub<T>(0, a); }
template <typename T> T abs(T a) { return a < 0 ? neg(a) : a; }
template <typename T> T min(T a, T b) { return b < a ? b : a; }
template <typename T> T max(T a, T b) { return a < b ? b : a; }
template <typename T> T div(T a, T b) { return b == 0 ? 0 : b == -1 ? neg(a) : a / b; }
template <typename T> T rem(T a, T b) { return b == 0 || b == -1 ? 0 : a % b; }
template <typename T> T shl(T a, T count) { return T(uint64_t(a) << (count & (8 * sizeof(T) - 1))); }
template <typename T> T sar(T a, T count) { return a >> (count & (8 * sizeof(T) - 1)); }

template <typename T>
T shr(T a, T count) {
  return T((sizeof(T) == 4 ? std::uint32_t(a) : uint64_t(a)) >> (count & (8 * sizeof(T) - 1)));
}

template <typename T>
T powi(T base, int32_t power) {
  if (power < 0 && base != 1 && base != -1) return 0;
  T result = 1;
  for (Index left = abs<Index>(power); left; left >>= 1, base = mul(base, base)) {
    if (left & 1) result = mul(result, base);
  }
  return result;
}

inline Index trips(Index start, Index stop, Index step) {
  return max<Index>(0, div(add(sub(stop, start), step), step));
}

// An integer or logical of that many bytes; 0 if it lies outside what is mapped.
Index element(const Argument& variable, int bytes, std::initializer_list<Index> subscripts);

// Of an assumed-size array's last dimension, as far as it is mapped.
Index upper_bound(const Argument& variable, int dimension);

}  // namespace fortlift::index
