// The element types and modes of aie2, and what the chip computes in each lane.
#pragma once

#include "floats.hpp"

using int8 = int8_t;
using uint8 = uint8_t;
using int16 = int16_t;
using uint16 = uint16_t;
using int32 = int32_t;
using uint32 = uint32_t;

// The upper half of a float.
class bfloat16 {
 public:
  bfloat16() = default;
  AIE_SIM_FUNCTION constexpr bfloat16(float x) {
    const uint32_t word = __builtin_bit_cast(uint32_t, x);
    const bool is_nan = (word & 0x7fffffff) > 0x7f800000;
    bits_ = (is_nan ? word | 0x400000 : word + 0x7fff + (word >> 16 & 1)) >> 16;
  }
  AIE_SIM_FUNCTION constexpr operator float() const { return __builtin_bit_cast(float, uint32_t{bits_} << 16); }

 private:
  uint16_t bits_;
};

// Tags for the kinds of accumulator.
struct acc32 {};
struct acc64 {};
struct accfloat {};

namespace aie {

enum class saturation_mode : unsigned { none = 0, saturate = 1, symmetric = 3 };

}  // namespace aie

namespace aie_sim {

template <typename T, typename... Choices>
concept OneOf = (__is_same(T, Choices) || ...);
template <typename T>
concept Integer = OneOf<T, int8, uint8, int16, uint16, int32, uint32>;
template <typename T>
concept Real = OneOf<T, float, bfloat16>;
template <typename T>
concept Element = Integer<T> || Real<T>;

template <typename T>
constexpr bool is_signed = !OneOf<T, uint8, uint16, uint32>;

// A narrow element is held extended, with its sign if it is a signed integer.
template <typename T>
constexpr bool extends_sign = OneOf<T, int8, int16>;

template <Element T>
AIE_SIM_FUNCTION uint32_t to_word(T x) {
  if constexpr (Integer<T>) {
    return x;
  } else if constexpr (sizeof(T) == 4) {
    return __builtin_bit_cast(uint32_t, x);
  } else {
    return __builtin_bit_cast(uint16_t, x);
  }
}

template <Element T>
AIE_SIM_FUNCTION T from_word(uint32_t word) {
  if constexpr (Integer<T>) {
    return T(word);
  } else if constexpr (sizeof(T) == 4) {
    return __builtin_bit_cast(T, word);
  } else {
    return __builtin_bit_cast(T, uint16_t(word));
  }
}

template <Element T>
AIE_SIM_FUNCTION Chunk wrap(Chunk a) {
  constexpr int spare = 32 - 8 * sizeof(T);
  if constexpr (sizeof(T) == 4) {
    return a;
  } else if constexpr (extends_sign<T>) {
    return Chunk(Signed(a << spare) >> spare);
  } else {
    return a & all<(~0u >> spare)>();
  }
}

// Whether a mode rounds up from the floor of a value, which is `excess` short of it in units where a half is `half`.
AIE_SIM_FUNCTION bool rounds_up(aie::rounding_mode mode, bool negative, bool odd, uint64_t excess, uint64_t half) {
  using enum aie::rounding_mode;
  if (excess == 0) return false;
  if (mode >= negative_inf && excess != half) return excess > half;
  if (mode == symmetric_floor || mode == symmetric_zero) return negative;
  if (mode == symmetric_ceil || mode == symmetric_inf) return !negative;
  if (mode == conv_even || mode == conv_odd) return odd == (mode == conv_even);
  return mode == ceil || mode == positive_inf;
}

// Element-wise operations.

template <Element T>
AIE_SIM_FUNCTION Chunk sum(Chunk a, Chunk b) {
  return Real<T> ? float_sum(a, b) : wrap<T>(a + b);
}

template <Element T>
AIE_SIM_FUNCTION Chunk difference(Chunk a, Chunk b) {
  return Real<T> ? float_difference(a, b) : wrap<T>(a - b);
}

template <Element T>
AIE_SIM_FUNCTION Chunk negated(Chunk a) {
  return Real<T> ? a ^ 1u << (8 * sizeof(T) - 1) : wrap<T>(-a);
}

template <Integer T>
AIE_SIM_FUNCTION Chunk complement(Chunk a) {
  return wrap<T>(~a);
}

template <Integer T>
AIE_SIM_FUNCTION Chunk magnitude(Chunk a) {
  return is_signed<T> ? wrap<T>(Signed(a) < 0 ? -a : a) : a;
}

template <Element T>
AIE_SIM_FUNCTION Chunk less(Chunk a, Chunk b) {
  if constexpr (OneOf<T, float>) {
    return float_less(a, b);
  } else if constexpr (OneOf<T, bfloat16>) {
    return bfloat16_less(a, b);
  } else if constexpr (is_signed<T>) {
    return Chunk(Signed(a) < Signed(b));
  } else {
    return Chunk(Signed(a ^ all<sign_bit>()) < Signed(b ^ all<sign_bit>()));
  }
}

template <Element T>
AIE_SIM_FUNCTION Chunk equal(Chunk a, Chunk b) {
  if constexpr (OneOf<T, float>) {
    return Chunk(Floats(float_difference(a, b)) == 0);
  } else if constexpr (OneOf<T, bfloat16>) {
    return Chunk(Floats(a << 16) == Floats(b << 16));
  } else {
    return Chunk(a == b);
  }
}

template <Element T>
AIE_SIM_FUNCTION Chunk at_least(Chunk a, Chunk b) {
  if constexpr (OneOf<T, float>) {
    return float_at_least(a, b);
  } else if constexpr (OneOf<T, bfloat16>) {
    return (less<T>(b, a) | equal<T>(a, b)) & ~less<T>(a, b);
  } else {
    return ~less<T>(a, b);
  }
}

template <Element T>
AIE_SIM_FUNCTION Chunk larger(Chunk a, Chunk b) {
  if constexpr (Real<T>) {
    return blend(a, b, less<T>(a, b));
  } else if constexpr (is_signed<T>) {
    return Chunk(Signed(a) < Signed(b) ? Signed(b) : Signed(a));
  } else {
    return a < b ? b : a;
  }
}

template <Element T>
AIE_SIM_FUNCTION Chunk smaller(Chunk a, Chunk b) {
  if constexpr (Real<T>) {
    return blend(a, b, at_least<T>(a, b));
  } else if constexpr (is_signed<T>) {
    return Chunk(Signed(a) < Signed(b) ? Signed(a) : Signed(b));
  } else {
    return a < b ? a : b;
  }
}

}  // namespace aie_sim
