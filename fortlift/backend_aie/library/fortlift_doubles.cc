// The sum and the product of doubles. They are too long to be inline, so each is a routine for all operands, which
// branches round the work that no lane needs. Most of its steps wait for the one before, so it pays to take two
// vectors through the steps in turn. The product of one vector is in fortlift_real.cc, and is slower but smaller.
#include "fortlift_vector.h"

namespace fortlift::detail {
namespace {

using namespace fixed;

constexpr int32 infinity = Format<2>::infinity;  // its upper word, which is also the mask of the exponent
constexpr int guard_bits = 8;                    // below a significand in an accumulator, so its first bit is bit 60
constexpr int32 long_move = 31 * double_unit;    // the least shift that a signed factor cannot make

// The constants that most steps need are spread over the lanes once, for both vectors.
struct Splats {
  i32 zero, one, unit, field, size;
};

FORTLIFT_INLINE Splats splats() { return {all(0), all(1), all(double_unit), all(infinity), all(~sign_bit)}; }

FORTLIFT_INLINE mask is_clear(const i32& x, const Splats& k) { return aie::lt(as_unsigned(x), as_unsigned(k.one)); }

// With its lowest bit set where any are lost.
FORTLIFT_INLINE i32 jammed(const i32& x, const i32& lost, const Splats& k) {
  return aie::bit_or(x, as_signed(aie::min(as_unsigned(lost), as_unsigned(k.one))));
}

FORTLIFT_INLINE i32 upper_of(const f64& x) { return as_signed(x.bits.top()); }
FORTLIFT_INLINE u32 lower_of(const f64& x) { return x.bits.limb[0]; }
FORTLIFT_INLINE i32 upper_size(const f64& x) { return aie::bit_and(~sign_bit, upper_of(x)); }

// One less than a size's exponent. The size less this is the significand, also of a denormal.
FORTLIFT_INLINE i32 base_of(const i32& size, const Splats& k) {
  return aie::bit_and(k.field, aie::max(aie::sub(size, k.unit), k.zero));
}

// 2^scale times the float whose sign and exponent lie in `x` where a double's exponent would.
FORTLIFT_INLINE i32 factor_from(const i32& x, int scale) {
  return aie::to_fixed_floor<int32>(narrowed<uint16>(x, 13).cast_to<bfloat16>(), scale);
}

// A result before it is rounded.
struct Exact {
  Product digits;
  i32 lost;  // not zero if more bits follow the digits
  i32 base;  // the upper word, less the significand
};

// A double from a significand that was rounded half up, which was a tie if it left no `rest`.
FORTLIFT_INLINE f64 to_even(const i32& base, const i32& upper, const i32& lower, const i32& rest, const Splats& k) {
  const i32 even = aie::select(lower, aie::bit_and(~1, lower), is_clear(rest, k));
  return {{as_unsigned(even), as_unsigned(aie::add(base, upper))}};
}

// Rounds digits that may have carried into bit 61. Both cases are worked out, since a choice would hold them up.
FORTLIFT_INLINE f64 rounded_after_carry(const Exact& x, const Splats& k) {
  const Product half(k.one, guard_bits - 1), kept = aie::add(x.digits, half), halved = aie::add(kept, half);
  const i32 upper = kept.to_vector<int32>(32 + guard_bits);
  const mask carries = aie::ge(upper, 2 * double_unit);
  const i32 rest =
      aie::select(aie::bit_and(255, kept.to_vector<int32>(0)), aie::bit_and(511, halved.to_vector<int32>(0)), carries);
  const i32 lower = aie::select(kept.to_vector<int32>(guard_bits), halved.to_vector<int32>(guard_bits + 1), carries);
  return to_even(aie::select(x.base, aie::add(x.base, k.unit), carries),
                 aie::select(upper, halved.to_vector<int32>(33 + guard_bits), carries), lower,
                 aie::bit_or(rest, x.lost), k);
}

// Sums.

struct Sum {
  Exact size;
  mask negative, both_negative;  // the larger term, and the two
  mask is_difference, is_huge;
};

// The smaller term moves down by a word if it must, and then by a product that also gives it its sign.
FORTLIFT_INLINE Sum sum_of(const f64& a, const f64& b, const Splats& k) {
  const i32 a_size = aie::bit_and(k.size, upper_of(a)), b_size = aie::bit_and(k.size, upper_of(b));
  const i32 large = aie::max(a_size, b_size), small = aie::min(a_size, b_size);
  const i32 base = base_of(large, k), small_base = base_of(small, k), gap = aie::sub(base, small_base);
  const mask a_negative = aie::lt(upper_of(a), k.zero), b_negative = aie::lt(upper_of(b), k.zero);
  const mask is_difference = differ(a_negative, b_negative);
  const u32 count = aie::min(as_unsigned(gap), as_unsigned(aie::min(aie::sub(gap, long_move), 30 * double_unit)));
  const i32 one = aie::select(127 * double_unit, (256 + 127) * double_unit, is_difference);
  const i32 factor = factor_from(aie::sub(one, as_signed(count)), 30);
  const mask swap = aie::lt(a_size, b_size) | (aie::le(a_size, b_size) & aie::lt(lower_of(a), lower_of(b)));
  const Product term = aie::add(Product(aie::sub(small, small_base), 34 + guard_bits),
                                Product(aie::select(lower_of(b), lower_of(a), swap), 2 + guard_bits));
  const Product larger = aie::add(Product(aie::sub(large, base), 32 + guard_bits),
                                  Product(aie::select(lower_of(a), lower_of(b), swap), guard_bits));
  const mask is_far = aie::ge(gap, long_move), is_huge = aie::ge(large, infinity - double_unit);
  const i32 low = term.to_vector<int32>(0), far = jammed(term.to_vector<int32>(31), low, k);
  const Product tail = aie::mul(as_unsigned(aie::select(low, far, is_far)), factor);
  const Product head = aie::mac(larger, aie::select(term.to_vector<int32>(32), k.zero, is_far), factor);
  return {{aie::add(head, tail.to_vector<int32>(32)), tail.to_vector<int32>(0), base},
          choose(swap, b_negative, a_negative),
          a_negative & b_negative,
          is_difference,
          is_huge};
}

FORTLIFT_INLINE i32 negated_where(const mask& m, const i32& x) { return aie::select(x, aie::bit_or(sign_bit, x), m); }

// Where the terms have one sign, and cannot overflow.
FORTLIFT_INLINE f64 rounded_plainly(const Sum& x, const Splats& k) {
  return rounded_after_carry({x.size.digits, x.size.lost, negated_where(x.negative, x.size.base)}, k);
}

// The first bit's place is the exponent of a float, which holds the first of three parts that is not zero.
FORTLIFT_INLINE i32 first_place(const Sum& x, const Splats& k) {
  const Product& digits = x.size.digits;
  const i32 high = digits.to_vector<int32>(39), middle = digits.to_vector<int32>(16);
  const mask lacks_high = is_clear(high, k), lacks_middle = is_clear(middle, k);
  const i32 part = aie::select(high, aie::select(middle, digits.to_vector<int32>(0), lacks_middle), lacks_high);
  const i32 offset = aie::select(all(189 * unit), aie::select(166 * unit, 150 * unit, lacks_middle), lacks_high);
  return aie::downshift(bits(aie::sub(real(aie::bit_or(offset, part)), real(offset))), 3);
}

// How the digits move up, until their first bit is bit 61 or the result is denormal.
struct Raise {
  i32 factor, base;
  mask is_long;
};

FORTLIFT_INLINE Raise raise_for(const Sum& x, const i32& place, const Splats& k) {
  const i32 wanted = aie::sub(all((127 + 61) * double_unit), aie::bit_and(k.field, place));
  const i32 most = aie::add(x.size.base, k.unit), count = aie::min(wanted, most);
  const mask is_long = aie::ge(count, long_move), vanishes = is_clear(place, k);
  const i32 factor = factor_from(aie::add(count, aie::select(127 * double_unit, 96 * double_unit, is_long)), 0);
  const mask negative = choose(vanishes, x.both_negative, x.negative);
  return {factor, negated_where(negative, aie::select(aie::sub(most, count), k.zero, vanishes)), is_long};
}

// With half of the last place added.
FORTLIFT_INLINE Product raised(const Sum& x, const Raise& by, const Splats& k) {
  const Product& digits = x.size.digits;
  const i32 high = aie::select(digits.to_vector<int32>(32), digits.to_vector<int32>(1), by.is_long);
  const i32 low = aie::select(jammed(digits.to_vector<int32>(0), x.size.lost, k), k.zero, by.is_long);
  const Product upper = aie::mul(high, by.factor);
  const Product lower = aie::mac(Product(k.one, guard_bits), as_unsigned(low), by.factor);
  return aie::add(lower, Product(upper.to_vector<int32>(0), 32));
}

FORTLIFT_INLINE f64 rounded(const Product& digits, const Raise& by, const Splats& k) {
  const i32 rest = aie::bit_and(511, digits.to_vector<int32>(0));
  return to_even(by.base, digits.to_vector<int32>(33 + guard_bits), digits.to_vector<int32>(guard_bits + 1), rest, k);
}

// Mends the lanes of a sum that overflowed, or that had a term which is not finite.
FORTLIFT_ROUTINE f64 with_infinities(const f64& sum, const f64& a, const f64& b) {
  const i32 a_size = upper_size(a), b_size = upper_size(b);
  const mask is_infinite = aie::ge(aie::max(aie::max(a_size, b_size), upper_size(sum)), infinity);
  const mask cancels = aie::ge(aie::min(a_size, b_size), infinity) & aie::lt(opposition(upper_of(a), upper_of(b)), 0);
  const i32 size = aie::select(infinity, infinity + double_unit / 2, is_nan(a.bits) | is_nan(b.bits) | cancels);
  const u32 sign = aie::select(a.bits.top(), b.bits.top(), aie::lt(a_size, b_size));
  return {choose(is_infinite, with_sign(with_top<2>(as_unsigned(size)), sign), sum.bits)};
}

// Products.

struct Multiplied {
  Exact exact;
  i32 sign;
  mask vanishes, is_extreme;
};

FORTLIFT_INLINE Multiplied product_of(const f64& a, const f64& b, const Splats& k) {
  const Product least = aie::mul(lower_of(a), lower_of(b));
  const i32 a_size = aie::bit_and(k.size, upper_of(a)), b_size = aie::bit_and(k.size, upper_of(b));
  const i32 a_base = aie::sub(aie::bit_and(k.field, a_size), k.unit), a_high = aie::sub(a_size, a_base);
  const i32 b_base = aie::sub(aie::bit_and(k.field, b_size), k.unit), b_high = aie::sub(b_size, b_base);
  const Product middle = aie::add(aie::mac(aie::mul(a_high, lower_of(b)), b_high, lower_of(a)), high_half(least));
  const Product most = aie::mul(aie::upshift(a_high, 10), aie::upshift(b_high, 10));

  const i32 base = aie::add(aie::sub(a_base, 1022 * double_unit), b_base);
  const mask vanishes = is_clear(aie::bit_or(a_size, as_signed(lower_of(a))), k) |
                        is_clear(aie::bit_or(b_size, as_signed(lower_of(b))), k);
  const mask is_outside = aie::lt(aie::min(a_base, b_base), k.zero) | aie::ge(as_unsigned(base), 2045u * double_unit);
  const mask is_extreme = aie::ge(aie::max(a_size, b_size), k.field) | (is_outside & ~vanishes);
  const i32 sign = aie::bit_and(sign_bit, aie::add(upper_of(a), aie::sub(upper_of(b), b_size)));

  const Product upper = aie::add(most, Product(middle.to_vector<int32>(44), 32));
  const i32 lost = aie::bit_or(least.to_vector<int32>(0), aie::bit_and(4095, middle.to_vector<int32>(0)));
  const Exact exact{aie::add(upper, middle.to_vector<uint32>(12)), lost, aie::bit_or(base, sign)};
  return {exact, sign, vanishes, is_extreme};
}

FORTLIFT_INLINE f64 rounded(const Multiplied& x, const Splats& k) {
  const f64 product = rounded_after_carry(x.exact, k);
  return {choose(x.vanishes, with_top<2>(as_unsigned(x.sign)), product.bits)};
}

}  // namespace
}  // namespace fortlift::detail

namespace fortlift::vector {

using namespace detail;

FORTLIFT_ROUTINE f64 add(const f64& a, const f64& b) {
  const Splats k = splats();
  const Sum x = sum_of(a, b, k);
  if (!any(x.is_difference | x.is_huge)) return rounded_plainly(x, k);
  const Raise by = raise_for(x, first_place(x, k), k);
  const f64 sum = rounded(raised(x, by, k), by, k);
  return any(x.is_huge) ? with_infinities(sum, a, b) : sum;
}

FORTLIFT_ROUTINE Doubles add_both(const f64& a, const f64& b, const f64& c, const f64& d) {
  const Splats k = splats();
  const Sum x = sum_of(a, b, k), y = sum_of(c, d, k);
  const mask is_huge = x.is_huge | y.is_huge;
  if (!any(x.is_difference | y.is_difference | is_huge)) return {rounded_plainly(x, k), rounded_plainly(y, k)};
  const i32 x_place = first_place(x, k), y_place = first_place(y, k);
  const Raise x_by = raise_for(x, x_place, k), y_by = raise_for(y, y_place, k);
  const Product x_digits = raised(x, x_by, k), y_digits = raised(y, y_by, k);
  const Doubles sums{rounded(x_digits, x_by, k), rounded(y_digits, y_by, k)};
  if (any(is_huge)) return {with_infinities(sums.first, a, b), with_infinities(sums.second, c, d)};
  return sums;
}

FORTLIFT_ROUTINE Doubles mul_both(const f64& a, const f64& b, const f64& c, const f64& d) {
  const Splats k = splats();
  const Multiplied x = product_of(a, b, k), y = product_of(c, d, k);
  const Doubles products{rounded(x, k), rounded(y, k)};
  if (any(x.is_extreme | y.is_extreme)) return {mul(a, b), mul(c, d)};
  return products;
}

FORTLIFT_ROUTINE f64 scaled(const f64& x, int count) {
  const i32 size = upper_size(x), moved = aie::add(size, count * double_unit);
  const mask is_zero = is_nothing(aie::bit_or(size, as_signed(lower_of(x))));
  const mask is_extreme = is_outside(size, double_unit, infinity) | is_outside(moved, double_unit, infinity);
  const i32 upper = aie::select(aie::add(upper_of(x), count * double_unit), upper_of(x), is_zero);
  if (any(is_extreme & ~is_zero)) return mul(x, f64{with_top<2>(all(uint32(1023 + count) * double_unit))});
  return {{lower_of(x), as_unsigned(upper)}};
}

}  // namespace fortlift::vector
