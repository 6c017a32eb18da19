// The fast forms of the quotient and the root of doubles, which are rounded as IEEE says.
// There is doubt of any operand or result that is neither zero nor between 2^-1022 and 2^1023.
#pragma once

#include "fortlift_fast_functions.h"

namespace fortlift::fast {

using namespace fixed;

// The significand is 2^30 high + low. It is 0, or a multiple of 64 from 2^58 to 2^59 inclusive. Limbs of 30 bits can be
// shifted either way by a signed product.
struct Unpacked {
  i32 high, low;
  i32 exponent;  // as it lies in a double's upper word
  mask negative;
};

constexpr int32 limb_bits = (1 << 30) - 1;

FORTLIFT_INLINE mask is_extreme(const i32& exponent) { return is_outside(exponent, double_unit, 2046 * double_unit); }

FORTLIFT_INLINE Checked<Unpacked> unpack(const f64& x) {
  const i32 upper = as_signed(x.bits.top()), size = aie::bit_and(~sign_bit, upper);
  const u32& lower = x.bits.limb[0];
  const i32 exponent = aie::bit_and(-double_unit, size);
  const i32 digits = aie::min(aie::bit_or(double_unit, aie::sub(size, exponent)), size);
  const Product raised(lower, 6);
  const i32 high = aie::bit_or(aie::upshift(digits, 8), raised.to_vector<int32>(30));
  const i32 low = aie::bit_and(limb_bits, raised.to_vector<int32>(0));
  return {{high, low, exponent, aie::lt(upper, 0)},
          is_extreme(exponent) & ~is_nothing(aie::bit_or(size, as_signed(lower)))};
}

// The significand's first bit adds the 1 that is taken from the exponent.
FORTLIFT_INLINE f64 pack(const Unpacked& x) {
  const Product raised(x.high, 24);
  const i32 lower = aie::bit_or(raised.to_vector<int32>(0), aie::downshift(x.low, 6));
  const i32 base = aie::max(aie::sub(x.exponent, double_unit), 0);
  const i32 upper = aie::add(raised.to_vector<int32>(32), aie::select(base, aie::bit_or(sign_bit, base), x.negative));
  return {{as_unsigned(lower), as_unsigned(upper)}};
}

// A quotient or a root is two digits of 27 bits, in Q54. The second is moved to the midpoint between two doubles, and
// the sign of an exact remainder tells which side of it the result lies on. Remainders are small, so their terms may
// wrap.

FORTLIFT_INLINE i32 at_midpoint(const i32& digit) { return aie::bit_or(2, aie::bit_and(~3, digit)); }

FORTLIFT_INLINE f64 from_digits(const i32& first, const i32& second, const mask& is_below, const i32& exponent,
                                const mask& negative) {
  const Product whole = aie::add(Product(first, 31), Product(aie::add(second, aie::select(2, -2, is_below)), 4));
  return pack({whole.to_vector<int32>(30), aie::bit_and(limb_bits, whole.to_vector<int32>(0)), exponent, negative});
}

FORTLIFT_INLINE Product joined(const Unpacked& x) { return aie::add(Product(x.high, 30), x.low); }

struct DoubleDivisor {
  Unpacked whole;
  u32 reciprocal;  // in Q31
};

FORTLIFT_INLINE Checked<DoubleDivisor> divisor(const f64& y) {
  const auto [whole, doubt] = unpack(y);
  const i32 m = joined(whole).to_vector<int32>(28), rough = reciprocal<30>(m);
  const i32 better = aie::sub(aie::add(rough, rough), times(rough, times(m, rough, 8), 51));
  return {{whole, as_unsigned(better)}, doubt | is_nothing(whole.high)};
}

FORTLIFT_INLINE Checked<f64> div(const f64& x, const DoubleDivisor& y) {
  const auto [a, doubt] = unpack(x);
  const Unpacked& b = y.whole;
  const auto less_divisors = [&](const Product& from, const i32& count) __attribute__((always_inline)) {
    return aie::sub(aie::msc(from, count, b.low), Product(times(count, b.high, 0), 30));
  };
  const mask is_less = aie::lt(a.high, b.high) | (aie::le(a.high, b.high) & aie::lt(a.low, b.low));
  const i32 high = doubled_where(is_less, a.high), low = doubled_where(is_less, a.low);
  const i32 first = times(aie::add(Product(high, 30), low).to_vector<int32>(29), y.reciprocal, 33);
  const Product rest = less_divisors(aie::add(Product(high, 57), Product(low, 27)), first);
  const i32 second = at_midpoint(times(rest.to_vector<int32>(29), y.reciprocal, 33));
  const Product raised = aie::add(Product(rest.to_vector<int32>(32), 59), Product(rest.to_vector<uint32>(0), 27));
  const mask is_below = aie::lt(less_divisors(raised, second).to_vector<int32>(30), 0), is_zero = is_nothing(a.high);
  const i32 exponent =
      aie::add(aie::sub(a.exponent, b.exponent), aie::select(1023 * double_unit, 1022 * double_unit, is_less));
  return {from_digits(first, second, is_below, aie::select(exponent, a.high, is_zero), differ(a.negative, b.negative)),
          doubt | (is_extreme(exponent) & ~is_zero)};
}

FORTLIFT_INLINE Checked<f64> div(const f64& x, const f64& y) {
  const Checked<DoubleDivisor> prepared = divisor(y);
  const Checked<f64> quotient = div(x, prepared.value);
  return {quotient.value, quotient.doubt | prepared.doubt};
}

FORTLIFT_INLINE Checked<f64> sqrt(const f64& x) {
  const auto [a, doubt] = unpack(x);
  const mask is_doubled = is_nothing(aie::bit_and(double_unit, a.exponent)), is_zero = is_nothing(a.high);
  const i32 leading = joined(a).to_vector<int32>(29);
  const Roots estimate = roots<29>(leading, is_doubled, guess_at_inverse_root<29>(leading, is_doubled));
  const i32 first = aie::downshift(aie::add(estimate.root, 2), 2);
  const i32 rest = aie::sub(doubled_where(is_doubled, joined(a).to_vector<int32>(4)), times(first, first, 0));
  const i32 second = at_midpoint(times(rest, estimate.inverse(), 31));
  const Product remainder = aie::sub(aie::msc(Product(rest, 54), second, second), Product(times(first, second, 0), 28));
  const i32 exponent = aie::bit_and(-double_unit, aie::logical_downshift(aie::add(a.exponent, 1023 * double_unit), 1));
  const f64 root = from_digits(first, second, aie::lt(remainder.to_vector<int32>(28), 0), exponent, mask(false));
  return {{choose(is_zero, x.bits, root.bits)}, doubt | (a.negative & ~is_zero)};
}

}  // namespace fortlift::fast
