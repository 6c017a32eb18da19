// The fast forms of doubles, which stay unpacked from one operation to the next. Each result is still rounded as IEEE
// says. There is doubt of any operand or result that is neither zero nor between 2^-1022 and 2^1023.
#pragma once

#include "fortlift_fixed.h"

namespace fortlift::fast {

using namespace fixed;

// The significand is 2^30 high + low. It is 0, or a multiple of 64 from 2^58 to 2^59 inclusive. Limbs of 30 bits can be
// shifted either way by a signed product.
struct Unpacked {
  i32 high, low;
  i32 exponent;  // as it lies in a double's upper word
  mask negative;
};

constexpr int32 limb_bits = (1 << 30) - 1, double_unit = 1 << 20;

FORTLIFT_INLINE mask is_extreme(const i32& exponent) { return is_outside(exponent, double_unit, 2046 * double_unit); }

FORTLIFT_INLINE Checked<Unpacked> unpack(const f64& x) {
  const i32 upper = as_signed(x.bits.top()), size = aie::bit_and(~sign_bit, upper);
  const u32& lower = x.bits.limb[0];
  const i32 exponent = aie::bit_and(-double_unit, size);
  const i32 digits = aie::min(aie::bit_or(double_unit, aie::sub(size, exponent)), size);
  const i32 high = aie::add(Product(digits, 32), lower).to_vector<int32>(24);
  const i32 low = aie::bit_and(limb_bits, as_signed(aie::upshift(lower, 6)));
  return {{high, low, exponent, aie::lt(upper, 0)},
          is_extreme(exponent) & ~is_nothing(aie::bit_or(size, as_signed(lower)))};
}

// The significand's first bit adds the 1 that is taken from the exponent.
FORTLIFT_INLINE Checked<f64> pack(const Unpacked& x) {
  const i32 size = aie::add(aie::downshift(x.high, 8), aie::max(aie::sub(x.exponent, double_unit), 0));
  const i32 upper = aie::select(size, aie::bit_or(sign_bit, size), x.negative);
  return {{{aie::add(Product(x.high, 30), x.low).to_vector<uint32>(6), as_unsigned(upper)}}, mask(false)};
}

// Rounds a significand that has two more bits at its lower end, of which the last few may only say that more follow.
FORTLIFT_INLINE Checked<Unpacked> rounded(const i32& high, const i32& low, const i32& exponent, const mask& negative) {
  const i32 half = aie::select(128, 127, is_nothing(aie::bit_and(256, low)));
  const Product sum = aie::add(Product(as_unsigned(high), 30), aie::add(low, half));
  const mask is_zero = is_nothing(high);
  return {{sum.to_vector<int32>(32), aie::bit_and(limb_bits - 63, sum.to_vector<int32>(2)),
           aie::select(exponent, high, is_zero), negative},
          is_extreme(exponent) & ~is_zero};
}

// 1 where any bit is set.
FORTLIFT_INLINE i32 sticky(const i32& lost) { return as_signed(aie::min(as_unsigned(lost), 1u)); }

FORTLIFT_INLINE Unpacked neg(const Unpacked& x) { return {x.high, x.low, x.exponent, ~x.negative}; }

FORTLIFT_INLINE Checked<Unpacked> add(const Unpacked& a, const Unpacked& b) {
  const mask has_less = aie::lt(a.high, b.high) | (aie::le(a.high, b.high) & aie::lt(a.low, b.low));
  const mask swap = aie::lt(a.exponent, b.exponent) | (aie::le(a.exponent, b.exponent) & has_less);
  const mask is_difference = differ(a.negative, b.negative);
  const i32 exponent = aie::max(a.exponent, b.exponent);

  // The smaller term moves down by a limb if it must, and then by a product that also gives it its sign.
  const i32 gap = aie::min(aie::abs(aie::sub(a.exponent, b.exponent)), 59 * double_unit);
  const mask is_far = aie::ge(gap, 30 * double_unit);
  const i32 one = aie::select(127 * double_unit, (256 + 127) * double_unit, is_difference);
  const i32 factor = power(aie::sub(one, aie::select(gap, aie::sub(gap, 30 * double_unit), is_far)), 30, 13);
  const i32 small_high = aie::select(b.high, a.high, swap), small_low = aie::select(b.low, a.low, swap);
  const Product tail = aie::mul(aie::select(small_low, aie::bit_or(small_high, sticky(small_low)), is_far), factor);
  const Product head =
      aie::mac(Product(aie::select(a.high, b.high, swap), 30), aie::select(small_high, 0, is_far), factor);
  const Product sum = aie::add(head, aie::add(aie::select(a.low, b.low, swap), tail.to_vector<int32>(30)));
  const i32 lost = sticky(aie::bit_and(limb_bits, tail.to_vector<int32>(0)));
  const i32 sum_high = sum.to_vector<int32>(30),
            sum_low = aie::bit_or(aie::bit_and(limb_bits, sum.to_vector<int32>(0)), lost);

  // The first bit is found as the exponent of a float, of too few bits to be rounded up.
  const mask is_short = is_nothing(sum_high);
  const i32 high = aie::select(sum_high, sum_low, is_short), low = aie::select(sum_low, sum_high, is_short);
  const i32 sparse = aie::max(aie::bit_and(~0xff, high), aie::bit_and(0xff, high));
  const i32 place = exponent_of(bits(aie::to_float<float>(as_unsigned(sparse))));
  const i32 raise = power(aie::sub(254 * unit, place), 30);
  const Product raised = aie::mul(low, raise);
  const i32 base = aie::sub(exponent, aie::select((127 + 28) * double_unit, (127 + 58) * double_unit, is_short));
  const mask negative = choose(is_nothing(high), a.negative & b.negative, choose(swap, b.negative, a.negative));
  return rounded(aie::add(times(high, raise, 0), raised.to_vector<int32>(30)),
                 aie::bit_and(limb_bits, raised.to_vector<int32>(0)), aie::add(base, aie::downshift(place, 3)),
                 negative);
}

FORTLIFT_INLINE Checked<Unpacked> sub(const Unpacked& a, const Unpacked& b) { return add(a, neg(b)); }

FORTLIFT_INLINE Checked<Unpacked> mul(const Unpacked& a, const Unpacked& b) {
  const Product least = aie::mul(a.low, b.low);
  const Product middle = aie::add(aie::mac(aie::mul(a.high, b.low), a.low, b.high), least.to_vector<int32>(30));
  const Product most = aie::add(aie::mul(a.high, b.high), middle.to_vector<int32>(30));
  const i32 lost = sticky(aie::bit_and(limb_bits, aie::bit_or(least.to_vector<int32>(0), middle.to_vector<int32>(0))));
  const i32 halved = most.to_vector<int32>(27), tail = aie::upshift(most.to_vector<int32>(0), 3);
  const mask carries = aie::ge(as_unsigned(halved), 1u << 30);
  const i32 low = aie::bit_or(aie::bit_and(limb_bits, aie::select(aie::add(tail, tail), tail, carries)), lost);
  const i32 exponent =
      aie::sub(aie::add(a.exponent, b.exponent), aie::select(1023 * double_unit, 1022 * double_unit, carries));
  return rounded(aie::select(most.to_vector<int32>(26), halved, carries), low, exponent,
                 differ(a.negative, b.negative));
}

}  // namespace fortlift::fast
