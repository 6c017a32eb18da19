// The operations on reals whose result IEEE fixes to the last bit, and conversions.
#include "fortlift_wide.h"

namespace fortlift::detail {
namespace {

// The top N limbs, with the lowest bit set if any are lost.
template <int N, int M>
FORTLIFT_INLINE Word<N> resize_sticky(const Word<M>& a) {
  Word<M - N> rest;
  FORTLIFT_UNROLL for (int i = 0; i < M - N; ++i) rest.limb[i] = a.limb[i];
  Word<N> result = resize<N>(a);
  result.limb[0] = aie::select(aie::bit_or(1u, result.limb[0]), result.limb[0], is_zero(rest));
  return result;
}

template <int N>
FORTLIFT_INLINE Word<N> rounded_product(const Word<N>& x, const Word<N>& y) {
  const Wide<N> a = unpack(x), b = unpack(y);
  const Word<N> significand = resize_sticky<N>(multiply<2 * N>(a.significand, b.significand));
  const mask nan = a.nan | b.nan | (is_zero(a) & is_infinite(b)) | (is_infinite(a) & is_zero(b));
  const i32 exponent = aie::add(aie::add(a.exponent, b.exponent), 1);
  return pack(settle<N>({significand, exponent, differ(a.negative, b.negative), nan}));
}

// A quotient or root is first estimated, then moved to the nearest multiple of a quarter of an ulp of 1. Results round
// differently only across such a point, so it is enough to know which side of it they lie on: a remainder tells.
template <int N>
constexpr int grid_shift = Format<N>::exponent_bits - 2;

template <int N>
FORTLIFT_INLINE Word<N> nearest_grid_point(const Word<N>& estimate) {
  const Word<N> twice = estimate >> (grid_shift<N> - 1);
  return increment(twice, mask(true)) >> 1;
}

template <int N>
FORTLIFT_INLINE Word<N> beside_grid_point(const Word<N>& point, const Word<N>& remainder) {
  const u32 sign = as_unsigned(aie::downshift(as_signed(remainder.top()), 31));
  Word<N> nudge;  // -1, 0 or 1
  FORTLIFT_UNROLL for (u32& limb : nudge.limb) limb = sign;
  nudge.limb[0] = aie::select(aie::bit_or(1u, sign), 0u, is_zero(remainder));
  return (point << grid_shift<N>)+nudge;
}

// A magnitude as an integer times a power of two, not normalised, and with a bit free for a carry.
template <int N>
struct Addend {
  Word<N> significand;
  i32 field;
};

template <int N>
FORTLIFT_INLINE Addend<N> addend(Word<N> magnitude) {
  using F = Format<N>;
  const u32 field = aie::max(aie::downshift(magnitude.top(), F::field_shift), 1u);
  magnitude.top() = aie::sub(magnitude.top(), aie::upshift(aie::sub(field, 1u), F::field_shift));
  return {magnitude << (F::exponent_bits - 1), as_signed(field)};
}

template <int N>
FORTLIFT_INLINE Word<N> rounded_sum(const Word<N>& a, const Word<N>& b) {
  using F = Format<N>;
  const Word<N> a_size = without_sign(a), b_size = without_sign(b);
  const mask swap = below(a_size, b_size), is_difference = differ(has_top_bit(a.top()), has_top_bit(b.top()));
  const Word<N> larger = choose(swap, b_size, a_size);
  const Addend<N> large = addend(larger), small = addend(choose(swap, a_size, b_size));
  const Word<N> aligned = shift_right<true>(small.significand, aie::sub(large.field, small.field));
  const Word<N> total = large.significand + negate_where(is_difference, aligned);
  const mask negative = has_top_bit(aie::select(a.top(), b.top(), swap)) & ~(is_difference & is_zero(total));
  Wide<N> sum = normalize<N>({total, aie::add(large.field, 1 - F::bias), negative, mask(false)});
  if (const mask is_special = aie::eq(large.field, F::full_field); any(is_special)) {
    sum.exponent = aie::select(sum.exponent, huge_exponent, is_special);
    sum.nan = is_nan(larger) | (is_difference & aie::eq(small.field, F::full_field));
  }
  return pack(sum);
}

// Rounds to the nearest integer, or else away from zero in the lanes of the mask and toward it in the others.
template <int N>
FORTLIFT_ROUTINE Word<N> round_to_integer(const Word<N>& x, bool to_nearest, const mask& away) {
  using F = Format<N>;
  const Word<N> size = without_sign(x);
  const i32 exponent = aie::sub(as_signed(aie::downshift(size.top(), F::field_shift)), F::bias);
  const Word<N> fraction = with_top<N>(all((1u << F::field_shift) - 1), ~0u) >> exponent;
  const Word<N> step = to_nearest ? increment(fraction, mask(true)) >> 1 : choose(away, fraction, zero_word<N>());
  const mask reaches_one = to_nearest ? aie::eq(exponent, -1) : away & ~is_zero(size);
  const Word<N> zero_or_one = with_top<N>(aie::select(0u, uint32{F::bias} << F::field_shift, reaches_one));
  return with_sign(choose(aie::lt(exponent, 0), zero_or_one, (size + step) & ~fraction), x.top());
}

}  // namespace
}  // namespace fortlift::detail

namespace fortlift::vector {

using namespace detail;

FORTLIFT_ROUTINE f32 add(const f32& a, const f32& b) { return from_bits<f32>(rounded_sum(bits_of(a), bits_of(b))); }
f32 sub(const f32& a, const f32& b) { return add(a, vector::neg(b)); }  // or aie::neg would match too
FORTLIFT_ROUTINE f32 mul(const f32& a, const f32& b) { return from_bits<f32>(rounded_product(bits_of(a), bits_of(b))); }
FORTLIFT_ROUTINE f64 mul(const f64& a, const f64& b) { return {rounded_product(a.bits, b.bits)}; }

template <Real T>
FORTLIFT_ROUTINE T div(const T& x, const T& y) {
  constexpr int N = limbs<T>;
  using F = Format<N>;
  const Wide<N> a = unpack(x), b = unpack(y);
  const Word<N> point = nearest_grid_point(fixed_product(a.significand, fixed_reciprocal(b.significand)));
  // Both terms overflow, but their difference is small.
  const Word<N> remainder =
      (a.significand << (F::precision + 1 - F::exponent_bits)) - multiply<N>(point, b.significand >> F::exponent_bits);
  const mask nan = a.nan | b.nan | (is_zero(a) & is_zero(b)) | (is_infinite(a) & is_infinite(b));
  const i32 exponent = aie::sub(a.exponent, b.exponent);
  return pack_as<T>(settle<N>({beside_grid_point(point, remainder), exponent, differ(a.negative, b.negative), nan}));
}

template <Real T>
T sqrt(const T& x) {
  constexpr int N = limbs<T>;
  const Wide<N> a = unpack(x);
  const Word<N> m = radicand(a), point = nearest_grid_point(fixed_root(m));
  const Word<N> remainder = (m << (2 * Format<N>::precision + 2 - 32 * N)) - multiply<N>(point, point);
  return pack_as<T>(root_from(beside_grid_point(point, remainder), a));
}

// Long division of the significands, 20 bits at a step. Each digit is estimated at most one too small.
template <Real T>
T rem(const T& x, const T& y) {
  constexpr int N = limbs<T>, spare = Format<N>::exponent_bits;
  const Wide<N> a = unpack(x), b = unpack(y);
  const mask nan = a.nan | b.nan | is_infinite(a) | is_zero(b), is_done = aie::lt(a.exponent, b.exponent);
  const Word<N> divisor = b.significand >> spare;
  const u32 reciprocal = aie::sub(fixed_reciprocal(resize<1>(b.significand)).top(), 4u);
  Word<N> rest = a.significand >> spare;
  for (i32 left = aie::select(aie::sub(a.exponent, b.exponent), 0, nan | is_done);;) {
    rest = choose(below(rest, divisor), rest, rest - divisor);
    if (!any(aie::gt(left, 0))) break;
    const i32 step = aie::min(left, 20);
    const Word<1> factor = {power_of_two(step)};
    const u32 ratio = high_half(aie::mul((rest << spare).top(), reciprocal));  // in Q2
    const Word<1> digit = {aie::mul(ratio, factor.top()).template to_vector<uint32>(30)};
    rest = multiply<N>(rest, factor) - multiply<N>(divisor, digit);
    left = aie::sub(left, step);
  }
  return pack_as<T>(choose(is_done, a, normalize<N>({rest, aie::add(b.exponent, spare), a.negative, nan})));
}

template <Real T>
T floor(const T& x) {
  return from_bits<T>(round_to_integer(bits_of(x), false, has_top_bit(bits_of(x).top())));
}

template <Real T>
T ceil(const T& x) {
  return from_bits<T>(round_to_integer(bits_of(x), false, ~has_top_bit(bits_of(x).top())));
}

template <Real T>
T trunc(const T& x) {
  return from_bits<T>(round_to_integer(bits_of(x), false, mask(false)));
}

template <Real T>
T round(const T& x) {
  return from_bits<T>(round_to_integer(bits_of(x), true, mask(false)));
}

template <Number To, Number From>
To convert_in_software(const From& x) {
  constexpr int M = limbs<From>, N = limbs<To>;
  Wide<M> value;
  if constexpr (Real<From>) {
    value = unpack(x);
  } else {
    const mask negative = has_top_bit(bits_of(x).top());
    value = normalize<M>({negate_where(negative, bits_of(x)), all(32 * M - 1), negative, mask(false)});
  }
  if constexpr (Integer<To>) {
    const Word<N> whole = resize<N>(value.significand) >> aie::sub(32 * N - 1, value.exponent);
    return from_bits<To>(negate_where(value.negative, whole));
  } else if constexpr (N < M) {
    return pack_as<To>({resize_sticky<N>(value.significand), value.exponent, value.negative, value.nan});
  } else {
    return pack_as<To>(resize<N>(value));
  }
}

FORTLIFT_BINARY(div)
FORTLIFT_BINARY(rem)
FORTLIFT_UNARY(sqrt)
FORTLIFT_UNARY(floor)
FORTLIFT_UNARY(ceil)
FORTLIFT_UNARY(trunc)
FORTLIFT_UNARY(round)
template i32 convert_in_software(const f64&);
template i64 convert_in_software(const f32&);
template i64 convert_in_software(const f64&);
template f32 convert_in_software(const i64&);
template f32 convert_in_software(const f64&);
template f64 convert_in_software(const i32&);
template f64 convert_in_software(const i64&);
template f64 convert_in_software(const f32&);

}  // namespace fortlift::vector
