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

// The count is at most the largest Index.
inline Index trips(Index start, Index stop, Index step) {
  if (step == 0 || (step > 0 ? stop < start : start < stop)) return 0;
  const uint64_t distance = step > 0 ? sub(stop, start) : sub(start, stop), stride = abs(step);
  return min<uint64_t>(distance / stride, INT64_MAX - 1) + 1;
}

// How many iterations a core can count in a T, which in a nest that is not a box it does past the loop's end.
// Negative if it cannot even work out where the loop ends.
template <typename T>
Index room(Index start, Index stop, Index step) {
  constexpr Index highest = sizeof(T) == 4 ? INT32_MAX : INT64_MAX, lowest = -highest - 1;
  Index span;
  if (stop < lowest || __builtin_sub_overflow(stop, start, &span) || __builtin_add_overflow(span, step, &span))
    return -1;
  return step == 0 ? highest : trips(start, step > 0 ? highest : lowest, step);
}

// An integer or logical of that many bytes; 0 if it lies outside what is mapped.
Index element(const Argument& variable, int bytes, std::initializer_list<Index> subscripts);

// The last dimension of an assumed-size array ends where its mapped part does.
Index upper_bound(const Argument& variable, int dimension);

}  // namespace fortlift::index
