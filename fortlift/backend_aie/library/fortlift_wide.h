// Reals taken apart, on which the library's own sources compute. The integer multiplier is several times faster than
// the chip's emulated float one, and a significand that fills its limbs has 8 or 11 bits to spare for rounding errors.
#pragma once

#include "fortlift_vector.h"

// Defines both sizes of a function that fortlift_vector.h declares as a template.
#define FORTLIFT_UNARY(name)     \
  template f32 name(const f32&); \
  template f64 name(const f64&);
#define FORTLIFT_BINARY(name)                \
  template f32 name(const f32&, const f32&); \
  template f64 name(const f64&, const f64&);

namespace fortlift::detail {

// Fixed-point words are named by their integer bits: Q0 holds [0, 1), Q1 holds [0, 2) and Q2 holds [0, 4).

// A value is significand * 2^exponent, where the significand is in Q1 and at least 1. Zero and infinity are just very
// small and very large, so most special cases come right by underflow or overflow when the result is packed.
template <int N>
struct Wide {
  Word<N> significand;
  i32 exponent;
  mask negative;
  mask nan;
};

constexpr int32 huge_exponent = 1 << 16;

template <int N>
FORTLIFT_INLINE mask is_zero(const Wide<N>& x) {
  return aie::lt(x.exponent, -huge_exponent / 4);
}

template <int N>
FORTLIFT_INLINE mask is_infinite(const Wide<N>& x) {
  return aie::gt(x.exponent, huge_exponent / 4);
}

struct Constant {
  int32 exponent;
  uint32 limbs[3];  // most significant first
};

constexpr Constant one = {0, {top_bit}}, two = {1, {top_bit}}, four = {2, {top_bit}};

template <int N>
FORTLIFT_INLINE Wide<N> wide(const Constant& c) {
  Wide<N> result = {{}, all(c.exponent), mask(false), mask(false)};
  FORTLIFT_UNROLL for (int i = 0; i < N; ++i) result.significand.limb[N - 1 - i] = all(c.limbs[i]);
  return result;
}

template <int To, int N>
FORTLIFT_INLINE Wide<To> resize(const Wide<N>& x) {
  return {resize<To>(x.significand), x.exponent, x.negative, x.nan};
}

template <int N>
FORTLIFT_INLINE Wide<N> choose(const mask& m, const Wide<N>& yes, const Wide<N>& no) {
  return {choose(m, yes.significand, no.significand), aie::select(no.exponent, yes.exponent, m),
          choose(m, yes.negative, no.negative), yes.nan | no.nan};
}

template <int N>
FORTLIFT_INLINE Wide<N> with_sign(const Wide<N>& x, const mask& negative) {
  return {x.significand, x.exponent, negative, x.nan};
}

template <int N>
FORTLIFT_INLINE Wide<N> magnitude(const Wide<N>& x) {
  return with_sign(x, mask(false));
}

// x * 2^power.
template <int N>
FORTLIFT_INLINE Wide<N> scale(const Wide<N>& x, int32 power) {
  return {x.significand, aie::add(x.exponent, power), x.negative, x.nan};
}

template <int N>
FORTLIFT_INLINE mask is_smaller(const Wide<N>& a, const Wide<N>& b) {
  return aie::lt(a.exponent, b.exponent) | (aie::eq(a.exponent, b.exponent) & below(a.significand, b.significand));
}

// Brings up a significand that is at least a half.
template <int N>
FORTLIFT_INLINE Wide<N> settle(const Wide<N>& x) {
  const mask is_whole = has_top_bit(x.significand.top());
  return {choose(is_whole, x.significand, x.significand << 1),
          aie::select(aie::sub(x.exponent, 1), x.exponent, is_whole), x.negative, x.nan};
}

// Brings up any significand, zero too.
template <int N>
FORTLIFT_ROUTINE Wide<N> normalize(const Wide<N>& x);

// These convert between IEEE's formats and this one. Packing rounds to nearest, ties to even.
template <int N>
FORTLIFT_ROUTINE Wide<N> unpack(const Word<N>& bits);
template <int N>
FORTLIFT_ROUTINE Word<N> pack(const Wide<N>& x);

template <Real T>
FORTLIFT_INLINE Wide<limbs<T>> unpack(const T& x) {
  return unpack(bits_of(x));
}

template <Real T>
FORTLIFT_INLINE T pack_as(const Wide<limbs<T>>& x) {
  return from_bits<T>(pack(x));
}

// Fixed point, good to a few units of the last limb.

// The product of two words in Q1.
template <int N>
FORTLIFT_ROUTINE Word<N> long_fixed_product(const Word<N>& a, const Word<N>& b);

template <int N>
FORTLIFT_INLINE Word<N> fixed_product(const Word<N>& a, const Word<N>& b) {
  if constexpr (N == 1) {
    return {aie::mul(a.top(), b.top()).template to_vector<uint32>(31)};
  } else {
    return long_fixed_product(a, b);
  }
}

// 1/m in Q1, for m in Q1 and at least 1.
template <int N>
FORTLIFT_ROUTINE Word<N> fixed_reciprocal(const Word<N>& m);

// sqrt(m)/2 in Q1, for m in Q2 and at least 1.
template <int N>
FORTLIFT_ROUTINE Word<N> fixed_root(const Word<N>& m);

// The significand in Q2, doubled if that makes the exponent even.
template <int N>
FORTLIFT_INLINE Word<N> radicand(const Wide<N>& x) {
  return choose(aie::eq(aie::bit_and(1, x.exponent), 0), x.significand >> 1, x.significand);
}

// The root of x, given `fixed_root` of its radicand.
template <int N>
FORTLIFT_INLINE Wide<N> root_from(const Word<N>& half_root, const Wide<N>& x) {
  const mask nan = x.nan | (x.negative & ~is_zero(x));
  return settle<N>({half_root, aie::add(aie::downshift(x.exponent, 1), 1), x.negative, nan});
}

// Coefficients in signed Q2, from the highest power down.
struct Polynomial {
  const uint64_t* coefficients;
  int count;
};

// The value in Q2, for x in Q0.
template <int N>
FORTLIFT_ROUTINE Word<N> evaluate(Polynomial p, const Word<N>& x);

// The magnitude in Q0, or as near to 1 as that goes.
template <int N>
FORTLIFT_ROUTINE Word<N> to_fraction(const Wide<N>& x);

// Arithmetic, good to a few units of the last limb.

template <int N>
FORTLIFT_ROUTINE Wide<N> operator+(const Wide<N>& a, const Wide<N>& b);
template <int N>
FORTLIFT_ROUTINE Wide<N> operator*(const Wide<N>& a, const Wide<N>& b);
template <int N>
FORTLIFT_ROUTINE Wide<N> inverse(const Wide<N>& x);
template <int N>
FORTLIFT_ROUTINE Wide<N> root(const Wide<N>& x);

// p(x^2), for x between -1 and 1 and a polynomial that stays between 1/2 and 2.
template <int N>
FORTLIFT_ROUTINE Wide<N> even_series(Polynomial p, const Wide<N>& x);

template <int N>
FORTLIFT_INLINE Wide<N> operator-(const Wide<N>& x) {
  return with_sign(x, ~x.negative);
}

template <int N>
FORTLIFT_INLINE Wide<N> operator-(const Wide<N>& a, const Wide<N>& b) {
  return a + -b;
}

template <int N>
FORTLIFT_INLINE Wide<N> operator/(const Wide<N>& a, const Wide<N>& b) {
  return a * inverse(b);
}

}  // namespace fortlift::detail
