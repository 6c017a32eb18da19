// exp, log, and the functions that are made from them.
#include "fortlift_coefficients.h"

namespace fortlift::detail {
namespace {

// The argument has a limb more than the result, since its integer part uses up bits.
template <int N>
FORTLIFT_ROUTINE Wide<N> exponential(const Wide<N + 1>& x) {
  const Wide<N + 1> power = x * wide<N + 1>(log2_e);
  // The size is in fixed point, with the integer part in the top limb. Past 2^13 only the sign matters.
  const Word<N + 1> size = power.significand >> aie::sub(31, aie::min(power.exponent, 13));
  const Word<N + 1> fixed = negate_where(power.negative, size);
  Word<N> fraction;
  FORTLIFT_UNROLL for (int i = 0; i < N; ++i) fraction.limb[i] = fixed.limb[i];
  const i32 exponent = aie::add(as_signed(fixed.top()), 1);
  return settle<N>({evaluate(exp2_polynomial<N>, fraction), exponent, mask(false), x.nan});
}

// x as m * 2^power, with m between sqrt(1/2) and sqrt(2).
template <int M>
struct Reduced {
  i32 power;
  Wide<M> m_less_one, m_plus_one;
};

template <int M>
FORTLIFT_ROUTINE Reduced<M> reduce_for_log(const Wide<M>& x) {
  constexpr uint32 root_of_two = 0xb504f334;
  const mask halves = aie::ge(x.significand.top(), root_of_two), nan = x.nan | (x.negative & ~is_zero(x));
  const Word<M> distance = without_sign(negate_where(halves, x.significand));
  const Word<M> half_m = choose(halves, x.significand >> 2, x.significand >> 1);
  return {aie::select(x.exponent, aie::add(x.exponent, 1), halves),
          normalize<M>({distance, aie::select(0, -1, halves), halves & ~is_zero(distance), nan}),
          settle<M>({half_m + with_top<M>(all(top_bit / 2)), all(1), mask(false), nan})};
}

// log(m) is 2 atanh(s), for s = (m - 1)/(m + 1). All but the first term of that series is under 1% of it, so a
// polynomial on N limbs serves a result of more: pow needs the seven bits that this gains.
template <int N, int M>
FORTLIFT_ROUTINE Wide<M> logarithm(const Reduced<M>& x) {
  const Wide<M> s = x.m_less_one / x.m_plus_one;
  const Word<N> z = to_fraction(scale(resize<N>(s * s), 5));
  Word<M> ratio = resize<M>(multiply_high(evaluate(log_polynomial<N>, z), z)) >> 6;
  ratio.top() = aie::bit_or(top_bit, ratio.top());
  const Wide<M> log_m = s * Wide<M>{ratio, all(1), mask(false), mask(false)};
  const i32 size = aie::abs(x.power);
  const Wide<M> power = normalize<M>({with_top<M>(as_unsigned(size)), all(31), aie::lt(x.power, 0), mask(false)});
  Wide<M> result = power * wide<M>(log_2) + log_m;
  result.exponent = aie::select(result.exponent, huge_exponent, aie::gt(size, huge_exponent / 4));
  return result;
}

// log(1 + u), without losing a small u in the sum.
template <int N>
FORTLIFT_INLINE Wide<N> log_of_one_plus(const Wide<N>& u) {
  Reduced<N> reduced = reduce_for_log(wide<N>(one) + u);
  reduced.m_less_one = choose(aie::eq(reduced.power, 0), u, reduced.m_less_one);
  return logarithm<N>(reduced);
}

template <int N>
struct Hyperbolic {
  Wide<N> sine, cosine;
};

template <int N>
FORTLIFT_ROUTINE Hyperbolic<N> hyperbolic(const Wide<N>& x) {
  const Wide<N> up = scale(exponential<N>(resize<N + 1>(magnitude(x))), -1), down = scale(inverse(up), -2);
  const Wide<N> near_zero = x * even_series(sinh_polynomial<N>, x);
  return {with_sign(choose(aie::lt(x.exponent, 0), near_zero, up - down), x.negative), up + down};
}

// erf(x) where |x| < 1, and erfc(|x|) elsewhere. That is exp(-x^2)/(|x| + 2) times a smooth function of v, which runs
// from 1 to -1, and whose even and odd parts have a polynomial each.
template <int N>
FORTLIFT_ROUTINE Wide<N> error_function_or_tail(const Wide<N>& x) {
  const Wide<N> size = magnitude(x), r = inverse(size + wide<N>(two)), v = (wide<N>(four) - size) * r;
  const Wide<N> odd = scale(v, -1) * even_series(erfc_odd_polynomial<N>, v);
  const Wide<N> smooth = even_series(erfc_even_polynomial<N>, v) + odd;
  const Wide<N + 1> exact = resize<N + 1>(x);
  const Wide<N> tail = exponential<N>(-(exact * exact)) * r * smooth;
  return choose(aie::lt(x.exponent, 0), x * even_series(erf_polynomial<N>, x), tail);
}

template <Real T>
FORTLIFT_INLINE T any_exponential(const T& x) {
  return pack_as<T>(exponential<limbs<T>>(resize<limbs<T> + 1>(unpack(x))));
}

// exp(x) for |x| < 87, whose result is a normal number: 2^(x log2 e) in fixed point.
FORTLIFT_INLINE f32 ordinary_exponential(const f32& x) {
  // Adding a constant whose last place is 2^-15, or 2^-31, leaves a number's fixed-point form in the low bits.
  constexpr float coarse = 384.0f, fine = 0x1.8p-8f;
  const f32 rounded = aie::add(x, coarse), rest = aie::add(aie::sub(x, aie::sub(rounded, coarse)), fine);
  const i32 high = aie::sub(rounded.cast_to<int32>(), __builtin_bit_cast(int32, coarse));
  const i32 low = aie::sub(rest.cast_to<int32>(), __builtin_bit_cast(int32, fine));
  constexpr int32 log2_e_30 = 1549082005;  // with that many bits of fraction
  constexpr int16 log2_e_14 = 23637;       // a short factor halves the work
  const auto power = aie::mac(aie::mul(high, log2_e_30), low, log2_e_14);
  const i32 fraction = aie::bit_and(0x7fffffff, power.to_vector<int32>(14));

  // A least-squares fit of 2^fraction, with 30 bits of fraction.
  constexpr int32 coefficients[] = {10389061, 59576786, 257944277, 744260969};
  i32 sum = aie::add(aie::mul(fraction, int16{29011}).to_vector<int32>(28), 1338636);
  FORTLIFT_UNROLL for (int32 c : coefficients) sum = aie::add(aie::mul(sum, fraction).to_vector<int32>(31), c);
  // The last step adds no constant term, which is the hidden bit, but half a unit, to round.
  const i32 mantissa =
      aie::add(aie::mul(sum, fraction), aie::accum<acc64, lanes>(all(int32{1}), 37)).to_vector<int32>(38);
  const i32 exponent = aie::bit_and(-1 << 23, power.to_vector<int32>(22));
  return aie::add(aie::add(exponent, 127 << 23), mantissa).cast_to<float>();
}

}  // namespace
}  // namespace fortlift::detail

namespace fortlift::vector {

using namespace detail;

template <Real T>
T exp(const T& x) {
  if constexpr (limbs<T> == 1) {
    const mask is_extreme = aie::ge(without_sign(bits_of(x)).top(), __builtin_bit_cast(uint32, 87.0f));
    const f32 result = ordinary_exponential(x);
    return any(is_extreme) ? select(is_extreme, any_exponential(x), result) : result;
  } else {
    return any_exponential(x);
  }
}

template <Real T>
T log(const T& x) {
  return pack_as<T>(logarithm<limbs<T>>(reduce_for_log(unpack(x))));
}

template <Real T>
T log10(const T& x) {
  return pack_as<T>(logarithm<limbs<T>>(reduce_for_log(unpack(x))) * wide<limbs<T>>(log10_e));
}

template <Real T>
T pow(const T& base, const T& power) {
  constexpr int N = limbs<T>;
  const Wide<N> x = unpack(base), y = unpack(power);
  const Wide<N + 1> log_x = logarithm<N>(reduce_for_log(resize<N + 1>(magnitude(x))));
  Wide<N + 1> log_result = log_x * resize<N + 1>(y);
  log_result.exponent = aie::select(log_result.exponent, -huge_exponent, is_zero(log_x) | is_zero(y));
  Wide<N> result = exponential<N>(log_result);

  // The units bit of y, then its fraction. A very large y has neither.
  const Word<N> last_bits = y.significand << aie::min(y.exponent, 32 * N - 1);
  const mask is_integer = aie::ge(y.exponent, 0) & is_zero(without_sign(last_bits));
  result.negative = x.negative & is_integer & has_top_bit(last_bits.top());
  result.nan |= x.negative & ~(is_integer | is_zero(x) | is_infinite(x));
  result.nan &= ~(is_zero(y) | (is_zero(log_x) & ~x.negative));  // x^0 and 1^y are 1, even for a NaN
  return pack_as<T>(result);
}

template <Real T>
T sinh(const T& x) {
  return pack_as<T>(hyperbolic(unpack(x)).sine);
}

template <Real T>
T cosh(const T& x) {
  const auto up = scale(exponential<limbs<T>>(resize<limbs<T> + 1>(unpack(x))), -1);
  return pack_as<T>(up + scale(inverse(up), -2));
}

template <Real T>
T tanh(const T& x) {
  const auto [sine, cosine] = hyperbolic(unpack(x));
  return pack_as<T>(sine / cosine);
}

template <Real T>
T asinh(const T& value) {
  const auto x = unpack(value), unit = wide<limbs<T>>(one), square = x * x;
  return pack_as<T>(with_sign(log_of_one_plus(magnitude(x) + square / (unit + root(unit + square))), x.negative));
}

template <Real T>
T acosh(const T& value) {
  const auto x = unpack(value), unit = wide<limbs<T>>(one), excess = x - unit;
  auto result = log_of_one_plus(excess + root(excess * (x + unit)));
  result.nan |= excess.negative;
  return pack_as<T>(result);
}

template <Real T>
T atanh(const T& value) {
  const auto x = unpack(value), size = magnitude(x);
  const auto twice = log_of_one_plus(scale(size, 1) / (wide<limbs<T>>(one) - size));
  return pack_as<T>(with_sign(scale(twice, -1), x.negative));
}

template <Real T>
T erf(const T& value) {
  const auto x = unpack(value), part = error_function_or_tail(x);
  return pack_as<T>(with_sign(choose(aie::lt(x.exponent, 0), part, wide<limbs<T>>(one) - part), x.negative));
}

template <Real T>
T erfc(const T& value) {
  const auto x = unpack(value), part = error_function_or_tail(x);
  const mask is_small = aie::lt(x.exponent, 0);
  const auto whole = choose(is_small, wide<limbs<T>>(one), wide<limbs<T>>(two));
  return pack_as<T>(choose(is_small | x.negative, whole - part, part));
}

FORTLIFT_UNARY(exp)
FORTLIFT_UNARY(log)
FORTLIFT_UNARY(log10)
FORTLIFT_BINARY(pow)
FORTLIFT_UNARY(sinh)
FORTLIFT_UNARY(cosh)
FORTLIFT_UNARY(tanh)
FORTLIFT_UNARY(asinh)
FORTLIFT_UNARY(acosh)
FORTLIFT_UNARY(atanh)
FORTLIFT_UNARY(erf)
FORTLIFT_UNARY(erfc)

}  // namespace fortlift::vector
