// Fixed-point arithmetic for the fast forms, and the ways between it and floats. A number in Qn has n bits of fraction.
#pragma once

#include "fortlift_types.h"

namespace fortlift::fixed {

using namespace detail;
using i16 = aie::vector<int16, lanes>;

// The parts of a float's bits. `unit` is one step of the exponent, and the place of the significand's hidden bit.
constexpr int32 unit = 1 << 23, fraction_bits = unit - 1, exponent_bits = 255 * unit, sign_bit = INT32_MIN;
constexpr int32 double_unit = 1 << 20;  // the same step in a double's upper word

consteval int32 float_bits(float x) { return __builtin_bit_cast(int32, x); }
consteval int32 in_q(int point, double x) { return int32(x * double(int64_t{1} << point) + (x < 0 ? -0.5 : 0.5)); }

FORTLIFT_INLINE i32 bits(const f32& x) { return x.cast_to<int32>(); }
FORTLIFT_INLINE f32 real(const i32& x) { return x.cast_to<float>(); }
FORTLIFT_INLINE f32 without_last_bit(const f32& x) { return real(aie::bit_and(~1, bits(x))); }
FORTLIFT_INLINE i32 size_of(const f32& x) { return aie::bit_and(~sign_bit, bits(x)); }
FORTLIFT_INLINE i32 exponent_of(const i32& x) { return aie::bit_and(exponent_bits, x); }
FORTLIFT_INLINE i32 significand_of(const i32& x) { return aie::bit_or(unit, aie::bit_and(fraction_bits, x)); }
FORTLIFT_INLINE f32 signed_as(const i32& size, const i32& sign) {
  return real(aie::bit_or(size, aie::bit_and(sign_bit, sign)));
}

// The top bit says whether the signs differ. The chip's exclusive or takes five instructions.
FORTLIFT_INLINE i32 opposition(const i32& a, const i32& b) { return aie::add(a, aie::bit_and(sign_bit, b)); }

FORTLIFT_INLINE i32 doubled_where(const mask& m, const i32& x) { return aie::select(x, aie::add(x, x), m); }

FORTLIFT_INLINE mask is_nothing(const i32& x) { return aie::lt(as_unsigned(x), 1u); }
FORTLIFT_INLINE mask is_outside(const i32& x, int32 least, int32 end) {
  return aie::ge(as_unsigned(aie::sub(x, least)), uint32(end - least));
}
FORTLIFT_INLINE mask is_abnormal(const i32& size) { return is_outside(size, unit, exponent_bits); }

// The low bits of x >> shift.
template <typename T>
FORTLIFT_INLINE aie::vector<T, lanes> narrowed(const i32& x, int shift) {
  aie::accum<acc32, lanes> whole;
  whole.from_vector(x);
  return whole.template to_vector<T>(shift);
}

// The float with these bits, which is a power of two, times 2^scale and rounded down.
FORTLIFT_INLINE i32 power(const i32& x, int scale) {
  return aie::to_fixed_floor<int32>(aie::accum<accfloat, lanes>(real(x)).to_vector<bfloat16>(), scale);
}

// The float 2^scale times a whole number under 2^23.
FORTLIFT_INLINE f32 as_float(const i32& digits, int scale) {
  const int32 base = (150 + scale) * unit;
  return aie::sub(real(aie::bit_or(base, digits)), real(all(base)));
}

// The low 32 bits of a b >> shift.
template <typename A, typename B>
FORTLIFT_INLINE i32 times(const A& a, const B& b, int shift) {
  const Product product = aie::mul(a, b);
  return product.to_vector<int32>(shift);
}

// Terms of a polynomial by Estrin's scheme, whose products need not wait for each other. `powers` are x, x^2, x^4...
template <const auto& coefficients, int point, int first, int count, typename T>
FORTLIFT_INLINE aie::vector<T, lanes> terms(const aie::vector<T, lanes>* powers) {
  if constexpr (count == 1) {
    return aie::broadcast<T, lanes>(in_q(point, coefficients[first]));
  } else {
    constexpr int level = 31 - __builtin_clz(count - 1), half = 1 << level;
    const auto upper = aie::mul(terms<coefficients, point, first + half, count - half>(powers), powers[level]);
    return aie::add(upper.template to_vector<T>(8 * sizeof(T) - 1), terms<coefficients, point, first, half>(powers));
  }
}

// The polynomial with the coefficients from `first` on, in Q`point`. All of x but its sign is fraction.
template <const auto& coefficients, int point, int first = 0, typename T>
FORTLIFT_INLINE aie::vector<T, lanes> series(const aie::vector<T, lanes>& x) {
  constexpr int count = sizeof coefficients / sizeof(double) - first, levels = 32 - __builtin_clz(count - 1);
  aie::vector<T, lanes> powers[levels] = {x};
  FORTLIFT_UNROLL for (int i = 1; i < levels; ++i) {
    powers[i] = aie::mul(powers[i - 1], powers[i - 1]).template to_vector<T>(8 * sizeof(T) - 1);
  }
  return terms<coefficients, point, first, count>(powers);
}

// The bits of the float nearest to 2^exponent (1 + excess), where the exponent is a float's and the excess is in Q30
// and from -1/2 to 1. Below a power of two the floats lie twice as close.
FORTLIFT_INLINE i32 assembled(const i32& exponent, const i32& excess) {
  return aie::add(exponent, aie::downshift(aie::add(aie::add(excess, 64), aie::min(excess, 0)), 7));
}

// A positive number as a float's exponent, and a significand in Q30 that is from about 1 to 2.
struct Scaled {
  i32 exponent;
  u32 significand;
};

FORTLIFT_INLINE Scaled taken_apart(const i32& x) {
  return {exponent_of(x), as_unsigned(aie::upshift(significand_of(x), 7))};
}

FORTLIFT_INLINE i32 rounded(const Scaled& x) {
  return assembled(x.exponent, aie::sub(as_signed(x.significand), 1 << 30));
}

// x (1 + w), for w in Q31 and from -1/2 to 0.
FORTLIFT_INLINE Scaled shrunk(const Scaled& x, const i32& w) {
  return {x.exponent, aie::add(x.significand, as_unsigned(times(x.significand, w, 31)))};
}

// The size of a number of about 1 or more in the last place of its upper part, x >> shift, which is in Q`point`.
template <int shift, int point>
FORTLIFT_INLINE Scaled normalized(const Product& x) {
  const i32 high = x.to_vector<int32>(shift), low = aie::bit_and(int32((1u << shift) - 1), x.to_vector<int32>(0));
  const i32 lead =
      exponent_of(bits(aie::to_float<float>(as_unsigned(aie::bit_or(1, aie::max(high, aie::bit_not(high)))))));
  // A lead that has rounded up to 2^31 is brought back.
  const i32 place = aie::min(lead, float_bits(0x1p30f)), factor = power(aie::sub(254 * unit, place), 30);
  return {aie::sub(place, point * unit),
          as_unsigned(aie::abs(aie::add(times(high, factor, 0), times(low, factor, shift))))};
}

// The bits of the float nearest to a number from 0 up to 2^width, with ties to even. Unless it is 2^(width - 3) or
// more, its lowest width - 46 bits must be zeros. The adder rounds the lower half to the upper's last place. That is
// right because the upper half is even there, and has the exponent of the whole.
template <int width>
FORTLIFT_INLINE i32 nearest_float(const Product& x) {
  const i32 sticky = aie::bit_and((1 << (width - 46)) - 1, x.to_vector<int32>(0));
  const i32 lower = aie::bit_and(fraction_bits, aie::bit_or(x.to_vector<int32>(width - 46), sticky));
  return bits(aie::add(as_float(x.to_vector<int32>(width - 23), width - 23), as_float(lower, width - 46)));
}

}  // namespace fortlift::fixed

namespace fortlift::fast {

// What a fast form gives. Where there is doubt the value is anything, and the careful form must be asked.
template <typename T>
struct Checked {
  T value;
  detail::mask doubt;
};

}  // namespace fortlift::fast
