#include "fortlift_wide.h"

namespace fortlift::detail {

template <int N>
Wide<N> normalize(const Wide<N>& x) {
  Word<N> word = x.significand;
  i32 exponent = x.exponent;
  FORTLIFT_UNROLL for (int i = 1; i < N; ++i) {
    const mask is_empty = aie::eq(word.top(), 0u);
    word = limb_up_where(is_empty, word);
    exponent = aie::select(exponent, aie::sub(exponent, 32), is_empty);
  }
  // The limb's exponent as a float is the place of its first bit. The next is cleared, so that it cannot round up.
  const u32 sparse = aie::bit_and(word.top(), aie::bit_not(aie::downshift(word.top(), 1)));
  const i32 zeros = aie::sub(127 + 31, aie::downshift(aie::to_float<float>(sparse).cast_to<int32>(), 23));
  const mask vanishes = aie::eq(word.top(), 0u);
  word = multiply<N>(word, Word<1>{power_of_two(zeros)});
  word.top() = aie::bit_or(top_bit, word.top());
  return {word, aie::select(aie::sub(exponent, zeros), -huge_exponent, vanishes), x.negative, x.nan};
}

template <int N>
Wide<N> unpack(const Word<N>& bits) {
  using F = Format<N>;
  const i32 field = as_signed(aie::downshift(without_sign(bits).top(), F::field_shift));
  Wide<N> x = {bits << F::exponent_bits, aie::sub(field, F::bias), has_top_bit(bits.top()), mask(false)};
  const mask is_low = aie::eq(field, 0), is_high = aie::eq(field, F::full_field);
  if (any(is_low | is_high)) {
    const mask has_fraction = ~is_zero(without_sign(x.significand)), is_denormal = is_low & has_fraction;
    x.nan = is_high & has_fraction;
    x.exponent = aie::select(aie::select(x.exponent, huge_exponent, is_high), -huge_exponent, is_low);
    if (any(is_denormal)) {
      x = choose(is_denormal, normalize<N>({x.significand, all(1 - F::bias), x.negative, x.nan}), x);
    }
  }
  x.significand.top() = aie::bit_or(top_bit, x.significand.top());
  return x;
}

template <int N>
Word<N> pack(const Wide<N>& x) {
  using F = Format<N>;
  Word<N> significand = x.significand;
  i32 field = aie::add(x.exponent, F::bias - 1);  // the significand's first bit adds the missing one
  if (any(aie::ge(as_unsigned(field), uint32{F::full_field - 1}))) {
    const mask overflows = aie::ge(field, F::full_field - 1);
    significand = shift_right<true>(significand, aie::max(aie::neg(field), 0));
    significand = choose(overflows, with_top<N>(all(top_bit)), significand);
    field = aie::min(aie::max(field, 0), F::full_field - 1);
  }
  constexpr uint32 half = 1 << (F::exponent_bits - 1);
  Word<N> bits = significand >> F::exponent_bits;
  const u32 excess = aie::bit_and(2 * half - 1, significand.limb[0]), is_odd = aie::bit_and(1u, bits.limb[0]);
  bits = increment(bits, aie::gt(aie::add(excess, is_odd), half));
  u32 top = aie::add(bits.top(), aie::upshift(as_unsigned(field), F::field_shift));
  top = aie::select(top, aie::bit_or(top_bit, top), x.negative);
  bits.top() = aie::select(top, F::infinity | 1 << (F::field_shift - 1), x.nan);
  return bits;
}

template <int N>
Word<N> long_fixed_product(const Word<N>& a, const Word<N>& b) {
  return multiply_high(a, b) << 1;
}

// Newton's method doubles the good bits at each step, so one step is enough for each limb after the first.
template <int N>
Word<N> fixed_reciprocal(const Word<N>& m) {
  const auto improve = [&](const Word<N>& r) { return fixed_product(r, ~fixed_product(m, r)); };  // ~x is 2 - x
  if constexpr (N == 1) {
    constexpr uint32 start = 24.0 / 17 * top_bit, slope = 8.0 / 17 * top_bit;  // the line that is nearest to 1/m
    Word<1> r = Word<1>{all(start)} - fixed_product(m, {all(slope)});
    for (int step = 0; step < 3; ++step) r = improve(r);
    return r;
  } else {
    return improve(resize<N>(fixed_reciprocal(resize<N - 1>(m))));
  }
}

namespace {

// A step of Newton's method toward 1/sqrt(m). Read in Q1, m is half of itself.
template <int N>
FORTLIFT_INLINE Word<N> improve_inverse_root(const Word<N>& m, const Word<N>& y) {
  return fixed_product(y, with_top<N>(all(3 * (top_bit / 2))) - fixed_product(m, fixed_product(y, y)));
}

// Rounding errors may take a result that is at least a half just under it.
template <int N>
FORTLIFT_INLINE Word<N> at_least_half(const Word<N>& x) {
  return choose(aie::lt(x.top(), top_bit / 2), with_top<N>(all(top_bit / 2)), x);
}

}  // namespace

template <int N>
Word<N> fixed_root(const Word<N>& m) {
  // One line for m below 2 and one for above, each within 2.3% of 1/sqrt(m).
  constexpr uint32 starts[] = {uint32(1.2641 * top_bit), uint32(0.8939 * top_bit)};
  constexpr uint32 slopes[] = {uint32(0.5727 * top_bit), uint32(0.2025 * top_bit)};
  const Word<1> head = resize<1>(m);
  const mask is_large = has_top_bit(m.top());
  Word<1> y = Word<1>{aie::select(starts[0], starts[1], is_large)} -
              fixed_product(head, {aie::select(slopes[0], slopes[1], is_large)});
  for (int step = 0; step < 3; ++step) y = improve_inverse_root(head, y);
  if constexpr (N == 1) {
    return fixed_product(m, y);
  } else {
    return fixed_product(m, improve_inverse_root(m, resize<N>(y)));
  }
}

template <int N>
Word<N> evaluate(Polynomial p, const Word<N>& x) {
  const auto coefficient = [&](int i) {
    return resize<N>(Word<2>{all(uint32(p.coefficients[i])), all(uint32(p.coefficients[i] >> 32))});
  };
  Word<N> sum = coefficient(0);
  for (int i = 1; i < p.count; ++i) sum = multiply_high<int32>(sum, x) + coefficient(i);
  return sum;
}

template <int N>
Word<N> to_fraction(const Wide<N>& x) {
  return choose(aie::lt(x.exponent, 0), x.significand >> aie::sub(-1, x.exponent), with_top<N>(all(~0u), ~0u));
}

template <int N>
Wide<N> operator+(const Wide<N>& a, const Wide<N>& b) {
  const mask swap = is_smaller(a, b);
  const Word<N> large = choose(swap, b.significand, a.significand), small = choose(swap, a.significand, b.significand);
  const i32 exponent = aie::add(aie::max(a.exponent, b.exponent), 1);  // one more, to make room for a carry
  const Word<N> aligned = small >> aie::sub(exponent, aie::min(a.exponent, b.exponent));
  const Word<N> sum = (large >> 1) + negate_where(differ(a.negative, b.negative), aligned);
  return normalize<N>({sum, exponent, choose(swap, b.negative, a.negative) & ~is_zero(sum), a.nan | b.nan});
}

template <int N>
Wide<N> operator*(const Wide<N>& a, const Wide<N>& b) {
  const i32 exponent = aie::add(aie::add(a.exponent, b.exponent), 1);
  const mask negative = differ(a.negative, b.negative);
  return settle<N>({multiply_high(a.significand, b.significand), exponent, negative, a.nan | b.nan});
}

template <int N>
Wide<N> inverse(const Wide<N>& x) {
  return settle<N>({at_least_half(fixed_reciprocal(x.significand)), aie::neg(x.exponent), x.negative, x.nan});
}

template <int N>
Wide<N> root(const Wide<N>& x) {
  return root_from(at_least_half(fixed_root(radicand(x))), x);
}

template <int N>
Wide<N> even_series(Polynomial p, const Wide<N>& x) {
  return settle<N>({evaluate(p, to_fraction(x * x)) << 1, all(0), mask(false), x.nan});
}

#define FORTLIFT_EXTENDED(N)                                  \
  template Wide<N> normalize(const Wide<N>&);                 \
  template Word<N> fixed_reciprocal(const Word<N>&);          \
  template Wide<N> operator+(const Wide<N>&, const Wide<N>&); \
  template Wide<N> operator*(const Wide<N>&, const Wide<N>&); \
  template Wide<N> inverse(const Wide<N>&);

#define FORTLIFT_FORMAT(N)                               \
  FORTLIFT_EXTENDED(N)                                   \
  template Wide<N> unpack(const Word<N>&);               \
  template Word<N> pack(const Wide<N>&);                 \
  template Word<N> fixed_root(const Word<N>&);           \
  template Word<N> evaluate(Polynomial, const Word<N>&); \
  template Word<N> to_fraction(const Wide<N>&);          \
  template Wide<N> root(const Wide<N>&);                 \
  template Wide<N> even_series(Polynomial, const Wide<N>&);

FORTLIFT_FORMAT(1)
FORTLIFT_FORMAT(2)
FORTLIFT_EXTENDED(3)  // for the exponent of a double's exp or pow
template Word<2> long_fixed_product(const Word<2>&, const Word<2>&);
template Wide<4> normalize(const Wide<4>&);  // for what is left of a double's angle

}  // namespace fortlift::detail
