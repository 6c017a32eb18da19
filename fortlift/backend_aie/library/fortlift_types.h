// The types that kernels compute on, and what can be told from the bits of a real.
#pragma once

#include "fortlift_words.h"

namespace fortlift {

// A Fortran LOGICAL in memory. Anything but zero is true.
enum class logical : int32_t {};
enum class logical16 : int16_t {};
enum class logical8 : int8_t {};

}  // namespace fortlift

namespace fortlift::detail {

struct i64 {
  Word<2> bits;
};

struct f64 {
  Word<2> bits;
};

template <typename T, typename... Choices>
concept OneOf = (__is_same(T, Choices) || ...);
template <typename T>
concept Real = OneOf<T, f32, f64>;
template <typename T>
concept Integer = OneOf<T, i32, i64>;
template <typename T>
concept Number = Real<T> || Integer<T>;

// Elements in memory. Kernels compute on the narrow ones as i32.
template <typename T>
concept Narrow = OneOf<T, int8_t, int16_t>;
template <typename T>
concept Logical = OneOf<T, logical, logical16, logical8>;

template <Number T>
constexpr int limbs = OneOf<T, i64, f64> ? 2 : 1;

template <Number T>
FORTLIFT_INLINE Word<limbs<T>> bits_of(const T& x) {
  if constexpr (limbs<T> == 2) {
    return x.bits;
  } else {
    return {x.template cast_to<uint32>()};
  }
}

template <Number T>
FORTLIFT_INLINE T from_bits(const Word<limbs<T>>& bits) {
  if constexpr (limbs<T> == 2) {
    return {bits};
  } else {
    return bits.top().template cast_to<typename T::value_type>();
  }
}

// IEEE's binary32 and binary64, by their number of limbs.
template <int N>
struct Format {
  static constexpr int exponent_bits = N == 1 ? 8 : 11;
  static constexpr int precision = 32 * N - exponent_bits;
  static constexpr int field_shift = 31 - exponent_bits;  // where the exponent's field starts in the top limb
  static constexpr int32 full_field = (1 << exponent_bits) - 1;
  static constexpr int32 bias = full_field / 2;
  static constexpr uint32 infinity = uint32{full_field} << field_shift;  // its top limb
};

template <int N>
FORTLIFT_INLINE Word<N> without_sign(Word<N> x) {
  x.top() = aie::bit_and(~top_bit, x.top());
  return x;
}

// Puts the top bit of `sign` on a value that has none.
template <int N>
FORTLIFT_INLINE Word<N> with_sign(Word<N> magnitude, const u32& sign) {
  magnitude.top() = aie::bit_or(magnitude.top(), aie::bit_and(top_bit, sign));
  return magnitude;
}

template <int N>
FORTLIFT_INLINE mask is_nan(const Word<N>& x) {
  return below(with_top<N>(all(Format<N>::infinity)), without_sign(x));
}

// The chip compares floats by subtracting, which fails on infinities and tiny differences. These compare the bits.

// The order of the reals, with -0 before +0, and any answer for a NaN.
template <int N>
FORTLIFT_INLINE mask precedes(const Word<N>& a, const Word<N>& b) {
  return choose(has_top_bit(aie::bit_or(a.top(), b.top())), below(b, a), below(a, b));
}

template <int N>
FORTLIFT_INLINE mask both_zero(const Word<N>& a, const Word<N>& b) {
  return is_zero(without_sign(a | b));
}

template <int N>
FORTLIFT_INLINE mask real_lt(const Word<N>& a, const Word<N>& b) {
  return precedes(a, b) & ~(both_zero(a, b) | is_nan(a) | is_nan(b));
}

template <int N>
FORTLIFT_INLINE mask real_le(const Word<N>& a, const Word<N>& b) {
  return both_zero(a, b) | ~(precedes(b, a) | is_nan(a) | is_nan(b));
}

template <int N>
FORTLIFT_INLINE mask real_eq(const Word<N>& a, const Word<N>& b) {
  return both_zero(a, b) | (same(a, b) & ~is_nan(a));
}

// Takes b where it is better, except that a number always beats a NaN.
template <int N>
FORTLIFT_INLINE Word<N> real_best(const Word<N>& a, const Word<N>& b, const mask& b_is_better) {
  return choose(is_nan(a) | (b_is_better & ~is_nan(b)), b, a);
}

}  // namespace fortlift::detail
