// The element types and modes of aie2, and what the chip computes in each lane.
#pragma once

#include "lanes.hpp"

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

// The first four are directions. The others go to the nearest, and say where a half goes.
enum class rounding_mode : unsigned {
  floor = 0,
  ceil = 1,
  symmetric_floor = 2,
  symmetric_ceil = 3,
  negative_inf = 8,
  positive_inf = 9,
  symmetric_zero = 10,
  symmetric_inf = 11,
  conv_even = 12,
  conv_odd = 13,
};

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

constexpr uint32_t sign_bit = 0x80000000, exponent_bits = 0x7f800000;

// A narrow element is held extended, with its sign if it is a signed integer.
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
  } else if constexpr (OneOf<T, int8, int16>) {
    return Chunk(Signed(a << spare) >> spare);
  } else {
    return a & ~0u >> spare;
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

// Floats.

// A denormal becomes a zero of its sign.
AIE_SIM_FUNCTION Chunk flush(Chunk a) { return a & ~(Chunk((a & exponent_bits) == 0) >> 1); }

AIE_SIM_FUNCTION Chunk float_sum(Chunk a, Chunk b) { return flush(Chunk(Floats(flush(a)) + Floats(flush(b)))); }
AIE_SIM_FUNCTION Chunk float_negated(Chunk a) { return a ^ sign_bit; }
AIE_SIM_FUNCTION Chunk float_difference(Chunk a, Chunk b) { return float_sum(a, float_negated(b)); }

AIE_SIM_FUNCTION Chunk from_bfloat16(Chunk a) { return a << 16; }
AIE_SIM_FUNCTION Chunk bfloat16_product(Chunk a, Chunk b) {
  return flush(Chunk(Floats(flush(a << 16)) * Floats(flush(b << 16))));
}

template <unsigned N>
AIE_SIM_ROUTINE Lanes<N> to_bfloat16(Lanes<N> a, aie::rounding_mode mode) {
  a = each<flush>(a);
  for (unsigned i = 0; i < N; ++i) {
    const uint32_t word = lane(a, i);
    const bool negative = word >> 31;
    const int32_t magnitude = word & ~sign_bit, value = negative ? -magnitude : magnitude;
    const int32_t rounded = (value >> 16) + rounds_up(mode, negative, value >> 16 & 1, value & 0xffff, 0x8000);
    const bool is_nan = magnitude > int32_t{exponent_bits};
    set_lane(a, i, is_nan ? word >> 16 | 0x40 : negative ? 0x8000 - rounded : rounded);
  }
  return a;
}

// The chip has no float multiplier. Each operand is cut into three bfloat16 pieces, rounding down, and the nine
// products are summed from the smallest. A product of two pieces is exact, so fusing it with the sum changes nothing.
template <bool may_underflow>
struct Pieces {
  Floats high, middle, low;

  AIE_SIM_FUNCTION static Floats kept(Floats a) { return may_underflow ? Floats(flush(Chunk(a))) : a; }

  AIE_SIM_FUNCTION explicit Pieces(Chunk word) {
    const Floats whole = kept(Floats(word));
    const Chunk upward = Chunk(whole < 0) >> 16;
    high = Floats((Chunk(whole) + upward) & 0xffff0000);
    const Floats rest = kept(whole - high);
    middle = Floats(Chunk(rest) & 0xffff0000);
    low = kept(rest - middle);
  }

  AIE_SIM_FUNCTION static Chunk product(Chunk left, Chunk right) {
    const Pieces a(left), b(right);
    Floats sum = kept(a.low * b.low);
    sum = kept(sum + kept(a.low * b.middle));
    sum = kept(sum + kept(a.middle * b.low));
    sum = kept(sum + kept(a.high * b.low));
    sum = kept(sum + kept(a.middle * b.middle));
    sum = kept(sum + kept(a.low * b.high));
    sum = kept(sum + kept(a.middle * b.high));
    sum = kept(sum + kept(a.high * b.middle));
    return Chunk(kept(sum + kept(a.high * b.high)));
  }
};

// Between 2^-40 and 2^63, and at zero, no piece and no product of pieces leaves the normal range.
AIE_SIM_FUNCTION Chunk is_extreme(Chunk a) {
  const Signed magnitude = Signed(a & ~sign_bit);
  return Chunk((magnitude >= (127 + 63) << 23) | ((magnitude > 0) & (magnitude < (127 - 40) << 23)));
}

template <unsigned N>
AIE_SIM_ROUTINE Lanes<N> extreme_float_product(const Lanes<N>& a, const Lanes<N>& b) {
  return each<Pieces<true>::product>(a, b);
}

template <unsigned N>
AIE_SIM_ROUTINE Lanes<N> float_product(const Lanes<N>& a, const Lanes<N>& b) {
  if (any_set(each<either>(each<is_extreme>(a), each<is_extreme>(b)))) return extreme_float_product(a, b);
  return each<Pieces<false>::product>(a, b);
}

// Conversion to an integer adds a large constant, which rounds to nearest: once for each half of the result.
AIE_SIM_FUNCTION Signed clamp(Signed a, int32_t low, int32_t high) { return a < low ? low : a > high ? high : a; }

AIE_SIM_FUNCTION Chunk float_to_fixed(int shift, Chunk a) {
  const Chunk upper = Chunk{} + ((0x5301u - 128 * shift) << 16), lower = Chunk{} + ((0x4b01u - 128 * shift) << 16);
  const Signed high = clamp(Signed(float_sum(a, upper) - upper), -32768, 32767);
  const Chunk rest = float_difference(a, float_difference(upper + Chunk(high), upper));
  const Signed low = clamp(Signed(float_sum(rest, lower) - lower), -65535, 65535);
  return Chunk(high == -32768 && low < 0 ? Signed{} + INT32_MIN : Signed((Chunk(high) << 16) + Chunk(low)));
}

// From bfloat16 it rounds down, and saturates.
AIE_SIM_FUNCTION Chunk bfloat16_to_fixed(int shift, Chunk a) {
  const Floats x = Floats(flush(a << 16)) * __builtin_bit_cast(float, (127 + shift) << 23);
  const Signed too_large = ~(x < 0x1p31f);
  const Floats inside = too_large ? 0 : x < -0x1p31f ? -0x1p31f : x;
  const Signed truncated = __builtin_convertvector(inside, Signed);
  return Chunk(too_large ? INT32_MAX : truncated + (__builtin_convertvector(truncated, Floats) > inside));
}

template <Integer T>
AIE_SIM_FUNCTION Chunk fixed_to_float(int shift, Chunk a) {
  const float scale = __builtin_bit_cast(float, (127 - shift) << 23);
  if constexpr (is_signed<T>) {
    return Chunk(__builtin_convertvector(Signed(a), Floats) * scale);
  } else {
    return Chunk(__builtin_convertvector(a, Floats) * scale);
  }
}

// Element-wise operations. The chip compares floats by the sign of their difference.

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
    return Chunk(Floats(float_difference(a, b)) < 0);
  } else if constexpr (OneOf<T, bfloat16>) {
    return Chunk(Floats(a << 16) < Floats(b << 16));
  } else if constexpr (is_signed<T>) {
    return Chunk(Signed(a) < Signed(b));
  } else {
    return Chunk(a < b);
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
  if constexpr (Real<T>) {
    return less<T>(b, a) | equal<T>(a, b);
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
