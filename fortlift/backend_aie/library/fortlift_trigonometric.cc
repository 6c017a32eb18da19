// The functions of angles, their inverses, and hypot.
#include "fortlift_coefficients.h"

namespace fortlift::detail {
namespace {

// The fractional part of |x|/(2 pi), in Q0. An x close to a multiple of pi cancels up to N limbs of it, so it has 2N.
// Payne and Hanek's way: of the digits of 1/(2 pi), those that would only make whole turns are left out.
template <int N>
FORTLIFT_ROUTINE Word<2 * N> turns(const Wide<N>& x) {
  constexpr int width = 3 * N + 1;
  // Anything under 2^-33 is taken as about that, which is enough for its cosine.
  const i32 shift = aie::select(aie::max(aie::add(x.exponent, 33), 0), 0, is_infinite(x));
  const uint32* digits = inverse_turn + 2 - N;
  Word<width> window;
  FORTLIFT_UNROLL for (int i = 0; i < width; ++i) window.limb[width - 1 - i] = all(digits[i]);
  for (int32 skipped = 1;; ++skipped) {
    const mask moves = aie::ge(shift, 32 * skipped);
    if (!any(moves)) break;
    window = limb_up_where(moves, window);
    window.limb[0] = aie::select(window.limb[0], digits[skipped + width - 1], moves);
  }
  return resize<2 * N>(multiply<width>(window, multiply<N + 1>(x.significand, Word<1>{power_of_two(shift)})));
}

// The sine of an angle in quarter turns, between -1 and 1.
template <int N>
FORTLIFT_INLINE Wide<N> sine_of_quarters(const Wide<N>& angle) {
  return angle * even_series(sin_polynomial<N>, angle);
}

// The angle in quarter turns, between -1 and 1, that has the same sine as this fraction of a turn.
template <int N>
FORTLIFT_ROUTINE Wide<N> fold(const Word<2 * N>& fraction, const mask& nan) {
  const Word<2 * N> offset = fraction << 1;  // signed, from the nearest half turn
  const mask is_before = has_top_bit(offset.top()), is_falling = has_top_bit(aie::add(fraction.top(), top_bit / 2));
  return resize<N>(normalize<2 * N>({negate_where(is_before, offset), all(0), differ(is_before, is_falling), nan}));
}

template <int N>
FORTLIFT_INLINE Wide<N> sine(const Wide<N>& x, const Word<2 * N>& fraction) {
  const Wide<N> folded = fold<N>(fraction, x.nan | is_infinite(x));
  const Wide<N> small = x * wide<N>(two_over_pi);  // fixed point would lose its digits
  const Wide<N> large = with_sign(folded, differ(folded.negative, x.negative));
  return sine_of_quarters(choose(aie::lt(x.exponent, -1), small, large));
}

template <int N>
FORTLIFT_INLINE Wide<N> cosine(const Wide<N>& x, Word<2 * N> fraction) {
  fraction.top() = aie::add(fraction.top(), top_bit / 2);
  return sine_of_quarters(fold<N>(fraction, x.nan | is_infinite(x)));
}

// The angle of the point (x, y), as its distance from the nearer axis.
template <int N>
FORTLIFT_ROUTINE Wide<N> angle_of(Wide<N> y, const Wide<N>& x) {
  y.exponent = aie::select(y.exponent, -2 * huge_exponent, is_zero(y));  // (0, 0) lies on the x axis
  const mask is_steep = is_smaller(x, y);
  const Wide<N> slope = choose(is_steep, x, y) / choose(is_steep, y, x);
  const Wide<N> distance = slope * even_series(atan_polynomial<N>, slope);
  Wide<N> axis = wide<N>(half_pi);
  axis.exponent = aie::select(aie::select(-4 * huge_exponent, 1, x.negative), 0, is_steep);
  return with_sign(axis + with_sign(distance, differ(is_steep, x.negative)), y.negative);
}

// sqrt(1 - x^2), without cancellation.
template <int N>
FORTLIFT_ROUTINE Wide<N> other_side(const Wide<N>& x) {
  return root((wide<N>(one) - x) * (wide<N>(one) + x));
}

}  // namespace
}  // namespace fortlift::detail

namespace fortlift::vector {

using namespace detail;

template <Real T>
T sin(const T& value) {
  const auto x = unpack(value);
  return pack_as<T>(sine(x, turns(x)));
}

template <Real T>
T cos(const T& value) {
  const auto x = unpack(value);
  return pack_as<T>(cosine(x, turns(x)));
}

template <Real T>
T tan(const T& value) {
  const auto x = unpack(value);
  const auto fraction = turns(x);
  return pack_as<T>(sine(x, fraction) / cosine(x, fraction));
}

template <Real T>
T asin(const T& value) {
  const auto x = unpack(value);
  return pack_as<T>(angle_of(x, other_side(x)));
}

template <Real T>
T acos(const T& value) {
  const auto x = unpack(value);
  return pack_as<T>(angle_of(other_side(x), x));
}

template <Real T>
T atan(const T& x) {
  return pack_as<T>(angle_of(unpack(x), wide<limbs<T>>(one)));
}

template <Real T>
T atan2(const T& y, const T& x) {
  return pack_as<T>(angle_of(unpack(y), unpack(x)));
}

template <Real T>
T hypot(const T& a, const T& b) {
  const auto x = unpack(a), y = unpack(b);
  auto result = root(x * x + y * y);
  result.nan &= ~((is_infinite(x) & ~x.nan) | (is_infinite(y) & ~y.nan));  // an infinite side outweighs a NaN
  return pack_as<T>(result);
}

FORTLIFT_UNARY(sin)
FORTLIFT_UNARY(cos)
FORTLIFT_UNARY(tan)
FORTLIFT_UNARY(asin)
FORTLIFT_UNARY(acos)
FORTLIFT_UNARY(atan)
FORTLIFT_BINARY(atan2)
FORTLIFT_BINARY(hypot)

}  // namespace fortlift::vector
