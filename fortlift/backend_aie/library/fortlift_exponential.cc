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

}  // namespace
}  // namespace fortlift::detail

namespace fortlift::vector {

using namespace detail;

template <Real T>
T exp(const T& x) {
  return pack_as<T>(exponential<limbs<T>>(resize<limbs<T> + 1>(unpack(x))));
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
