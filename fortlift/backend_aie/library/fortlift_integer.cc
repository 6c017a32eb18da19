// Integer division and shifts, and the integer powers of any number.
#include "fortlift_wide.h"

namespace fortlift::detail {
namespace {

template <int N>
struct Division {
  Word<N> quotient, remainder;
};

// Multiplies by a reciprocal that is a little too small. That leaves a remainder of some dozens of divisors, a second
// round leaves less than two, and a comparison does the rest.
template <int N>
FORTLIFT_ROUTINE Division<N> divide(const Word<N>& a, const Word<N>& b) {
  const mask a_negative = has_top_bit(a.top()), b_negative = has_top_bit(b.top());
  const Word<N> divisor = negate_where(b_negative, b);
  const Wide<N> scaled = normalize<N>({divisor, all(32 * N - 1), mask(false), mask(false)});
  Word<N> margin = zero_word<N>();
  margin.limb[0] = all(16u);
  const Word<N> reciprocal = (fixed_reciprocal(scaled.significand) - margin) << 1;  // in Q0
  Word<N> quotient = zero_word<N>(), remainder = negate_where(a_negative, a);
  for (int round = 0; round < 2; ++round) {
    const Word<N> part = resize<N>(multiply<2 * N>(remainder, reciprocal)) >> scaled.exponent;
    quotient = quotient + part;
    remainder = remainder - multiply<N>(part, divisor);
  }
  const mask is_short = ~below(remainder, divisor);
  return {negate_where(differ(a_negative, b_negative), increment(quotient, is_short)),
          negate_where(a_negative, choose(is_short, remainder - divisor, remainder))};
}

// Turns a shift that fills with zeros into one that fills with the sign.
template <Integer T, typename Count>
FORTLIFT_INLINE T shift_signed(const T& a, const Count& count) {
  Word<limbs<T>> sign;
  const u32 spread = as_unsigned(aie::downshift(as_signed(bits_of(a).top()), 31));
  FORTLIFT_UNROLL for (u32& limb : sign.limb) limb = spread;
  return from_bits<T>(bits_of(vector::shr(from_bits<T>(bits_of(a) ^ sign), count)) ^ sign);
}

}  // namespace
}  // namespace fortlift::detail

namespace fortlift::vector {

using namespace detail;

FORTLIFT_ROUTINE i64 mul(const i64& a, const i64& b) { return {multiply<2>(a.bits, b.bits)}; }

i32 div(const i32& a, const i32& b) { return from_bits<i32>(divide(bits_of(a), bits_of(b)).quotient); }
i32 rem(const i32& a, const i32& b) { return from_bits<i32>(divide(bits_of(a), bits_of(b)).remainder); }
i64 div(const i64& a, const i64& b) { return {divide(a.bits, b.bits).quotient}; }
i64 rem(const i64& a, const i64& b) { return {divide(a.bits, b.bits).remainder}; }

i64 shl(const i64& a, int count) { return {a.bits << (count & 63)}; }
i64 shr(const i64& a, int count) { return {a.bits >> (count & 63)}; }
i64 sar(const i64& a, int count) { return shift_signed(a, count); }

template <Integer T>
T shl(const T& a, const T& count) {
  return from_bits<T>(bits_of(a) << convert<i32>(count));
}

template <Integer T>
T shr(const T& a, const T& count) {
  return from_bits<T>(bits_of(a) >> convert<i32>(count));
}

template <Integer T>
T sar(const T& a, const T& count) {
  return shift_signed(a, count);
}

template <Number T>
T powi(const T& x, const i32& n) {
  const T unit = splat(decltype(first(x)){1});
  u32 left = as_unsigned(aie::select(n, aie::neg(n), aie::lt(n, 0)));
  const auto is_odd = [&] { return aie::gt(aie::bit_and(1u, left), 0u); };
  T square = x, result = vector::select(is_odd(), x, unit);
  while (left = aie::downshift(left, 1), any(aie::gt(left, 0u))) {
    square = vector::mul(square, square);
    if (const mask takes_square = is_odd(); any(takes_square)) {
      result = vector::select(takes_square, vector::mul(result, square), result);
    }
  }
  const mask is_inverse = aie::lt(n, 0);
  if constexpr (Real<T>) {
    return any(is_inverse) ? vector::select(is_inverse, vector::div(unit, result), result) : result;
  } else {
    // Only 1 and -1 have an inverse that does not truncate to zero, and it is themselves.
    return vector::select(is_inverse & ~vector::eq(vector::abs(x), unit), splat(decltype(first(x)){0}), result);
  }
}

template i32 shl(const i32&, const i32&);
template i64 shl(const i64&, const i64&);
template i32 shr(const i32&, const i32&);
template i64 shr(const i64&, const i64&);
template i32 sar(const i32&, const i32&);
template i64 sar(const i64&, const i64&);
template i32 powi(const i32&, const i32&);
template i64 powi(const i64&, const i32&);
template f32 powi(const f32&, const i32&);
template f64 powi(const f64&, const i32&);

}  // namespace fortlift::vector
