// The terms of a matrix product whose operands are out of the pieces' range. These are right for infinities, NaN and
// denormals, but unlike the careful forms they round as the chip's adder does. That makes them four times as quick on
// their slowest operands, and it is those that bound how many rounds the watchdog lets a launch have.
#pragma once

#include "fortlift_fixed.h"

namespace fortlift::product::terms {

using namespace fixed;

constexpr int magnification = 149;  // the power of two that makes the least denormal 1

FORTLIFT_INLINE i32 magnified_denormal(const i32& size) { return bits(as_float(size, 0)); }

// A float's size, as a normal float and the exponent that it should have.
struct Normal {
  i32 size, exponent;
};

FORTLIFT_INLINE Normal normal(const i32& size) {
  const mask is_denormal = aie::lt(size, unit);
  const i32 value = aie::select(size, magnified_denormal(size), is_denormal);
  return {value, aie::sub(aie::downshift(value, 23), aie::select(0, magnification, is_denormal))};
}

FORTLIFT_ROUTINE inline f32 product_of(const f32& a, const f32& b) {
  const i32 large = aie::max(size_of(a), size_of(b)), small = aie::min(size_of(a), size_of(b));
  const Normal x = normal(size_of(a)), y = normal(size_of(b));
  const i32 digits = nearest_float<48>(aie::mul(significand_of(x.size), significand_of(y.size)));
  const i32 exponent = aie::add(aie::downshift(digits, 23), aie::sub(aie::add(x.exponent, y.exponent), 2 * 150));
  const auto with_exponent = [&](const i32& field) __attribute__((always_inline)) {
    return aie::bit_or(aie::upshift(field, 23), aie::bit_and(fraction_bits, digits));
  };
  // Times 2^126, a denormal is the fraction of its sum with 1.
  const f32 raised = aie::add(real(with_exponent(aie::max(aie::add(exponent, 126), 1))), 1.0f);
  i32 size = aie::select(with_exponent(exponent), aie::sub(bits(raised), float_bits(1.0f)), aie::lt(exponent, 1));
  size = aie::select(aie::select(size, exponent_bits, aie::gt(exponent, 254)), 0, is_nothing(small));
  const i32 special = aie::select(large, INT32_MAX, is_nothing(small));
  return signed_as(aie::select(size, special, aie::ge(large, exponent_bits)), opposition(bits(a), bits(b)));
}

// The chip would flush a denormal sum, so small terms are magnified first.
FORTLIFT_INLINE f32 sum_of(const f32& a, const f32& b) {
  const auto magnified = [](const f32& x) __attribute__((always_inline)) {
    const i32 size = size_of(x), larger = aie::add(size, magnification * unit);
    return signed_as(aie::select(larger, magnified_denormal(size), aie::lt(size, unit)), bits(x));
  };
  const f32 sum = aie::add(magnified(a), magnified(b));
  const i32 size = size_of(sum), denormal = aie::sub(bits(aie::add(real(size), 0x1p23f)), float_bits(0x1p23f));
  const i32 reduced = aie::select(aie::sub(size, magnification * unit), denormal, aie::lt(size, float_bits(0x1p23f)));
  const mask is_small = aie::lt(aie::max(size_of(a), size_of(b)), float_bits(0x1p-103f));
  return aie::select(aie::add(a, b), signed_as(reduced, bits(sum)), is_small);
}

}  // namespace fortlift::product::terms
