// The fast forms of division and of the commonest functions of floats. They compute in fixed point, where a product
// takes a third of the time of a float's and has seven more bits.
#pragma once

#include "fortlift_fast_coefficients.h"
#include "fortlift_fixed.h"

namespace fortlift::fixed {

// 1/m in Q30 and to 27 bits, for m from 1 to 2 in Q`point`. If a guess r has m r = 1 - e, it is r (1 + e + e^2).
template <int point>
FORTLIFT_INLINE i32 reciprocal(const i32& m) {
  const i16 guess = series<reciprocal_guess, 15>(narrowed<int16>(aie::sub(m, 1 << point), point - 15));
  const Product product = aie::mul(m, guess);               // its 1 lies above the bits that are taken
  const i32 excess = product.to_vector<int32>(point - 23);  // in Q38
  const i32 correction = aie::sub(times(excess, product.to_vector<int16>(point - 8), 23), excess);
  return aie::mac(Product(guess, 38), correction, guess).to_vector<int32>(23);
}

// For m from 1 to 4. If a guess r at 1/sqrt(m) has m r^2 = 1 - e, both roots gain a factor 1 + e/2 + 3 e^2/8.
struct Roots {
  i32 root;  // in Q29
  i16 guess;
  i32 correction;  // in Q39

  FORTLIFT_INLINE i32 inverse() const {
    return aie::mac(Product(guess, 39), correction, guess).to_vector<int32>(24);
  }  // in Q30
};

// Of a significand in Q`point`, or of twice that.
template <int point>
FORTLIFT_INLINE i16 guess_at_inverse_root(const i32& significand, const mask& is_doubled) {
  const i16 plain = series<inverse_root_guess, 15>(narrowed<int16>(aie::sub(significand, 1 << point), point - 15));
  return aie::select(plain, aie::mul(plain, int16(in_q(15, 0.70710678))).to_vector<int16>(15), is_doubled);
}

template <int point>
FORTLIFT_INLINE Roots roots(const i32& significand, const mask& is_doubled, const i16& guess) {
  const i32 rough = times(doubled_where(is_doubled, significand), guess, point - 14);
  const Product product = aie::mul(rough, guess);  // its 1 lies above the bits that are taken
  const i32 excess = product.to_vector<int32>(6), square = times(excess, product.to_vector<int16>(22), 24);
  const i32 correction = aie::sub(aie::add(square, aie::add(square, square)), excess);
  return {aie::add(rough, times(rough, correction, 39)), guess, correction};
}

// To a whole number: the nearest, or else away from zero in the lanes of the mask and toward it in the others.
template <bool to_nearest>
FORTLIFT_INLINE fast::Checked<f32> whole_number(const f32& x, const mask& away) {
  const i32 size = size_of(x), step = power(aie::max(aie::sub(254 * unit, exponent_of(size)), 104 * unit), 23);
  const i32 gain = to_nearest ? aie::downshift(step, 1) : aie::select(0, aie::sub(step, 1), away);
  const mask reaches_one = to_nearest ? aie::ge(size, float_bits(0.5f)) : away & aie::gt(size, 0);
  const i32 large = aie::bit_and(aie::add(size, gain), aie::neg(step)),
            small = aie::select(0, float_bits(1.0f), reaches_one);
  return {signed_as(aie::select(large, small, aie::lt(size, float_bits(1.0f))), bits(x)), mask(false)};
}

// A power of two, as a float's exponent and what is left: from -1/2 to 1/2, in Q32 and a half too small.
struct Power {
  i32 fraction, exponent;
};

// x log2 e, for |x| under 87.
FORTLIFT_INLINE Power exp_power(const f32& x) {
  // Adding a constant whose last place is 2^-15, or 2^-30, leaves a number's fixed-point form in the low bits. The last
  // bit of x goes apart, since the adder would lose it against a power of two just above x.
  constexpr float coarse = 384.0f, fine = 0x1.8p-7f;
  const f32 even = without_last_bit(x), head = aie::add(even, coarse), last = aie::add(aie::sub(x, even), fine);
  const aie::accum<accfloat, lanes> tail(aie::add(aie::sub(even, aie::sub(head, coarse)), last));
  const Product most = aie::mac(Product(all(-1), 44), aie::sub(bits(head), float_bits(coarse)), in_q(30, 1 / log_two));
  const Product power = aie::mac(most, all(in_q(15, 1 / log_two)), tail.cast_to<acc32>().to_vector<int16>(0));
  return {power.to_vector<int32>(13), aie::bit_and(-unit, aie::add(power.to_vector<int32>(22), 127 * unit + unit / 2))};
}

// The bits of 2 to that power. The high terms need only 16 bits. Their factors are rounded down, by half a unit on
// average, which the coefficients make up for.
FORTLIFT_INLINE i32 two_to(const i32& f, const i32& exponent) {
  constexpr auto& fit = exp2_centred;
  constexpr double c[] = {fit[0], fit[1], fit[2] + fit[4] * 0x1p-17, fit[3] + fit[4] * 0x1p-15, fit[4] + 0x1p-22,
                          fit[5], fit[6]};
  const i16 g = narrowed<int16>(f, 16);
  const auto short_square = aie::mul(g, g).to_vector<uint16>(15);
  const i32 square = times(f, f, 36),
            line = aie::mac(Product(all(in_q(30, c[2])), 32), f, in_q(30, c[3])).to_vector<int32>(35);
  const auto start = aie::mac(aie::accum<acc32, lanes>(all(in_q(37, c[4]))), g, int16(in_q(21, c[5])));
  const i16 top = aie::mac(start, short_square, aie::broadcast<int16, lanes>(in_q(20, c[6]))).to_vector<int16>(16);
  const i32 fourth = aie::mul(short_square, short_square).to_vector<int32>();

  // The terms are in Q55, under the exponent and with half a unit to round by.
  const Product constant = aie::add(Product(all(in_q(30, c[0] - 1) + 64), 25), Product(exponent, 32));
  return aie::mac(aie::mac(aie::mac(constant, f, in_q(23, c[1])), square, line), fourth, top).to_vector<int32>(32);
}

FORTLIFT_INLINE i32 exponential(const f32& x) {
  const auto [fraction, exponent] = exp_power(x);
  return two_to(fraction, exponent);
}

// exp(-2 |x|) in Q30.
FORTLIFT_INLINE i32 decay(const i32& size) {
  const i32 result = exponential(real(aie::add(aie::min(size, float_bits(11.0f)), sign_bit + unit)));
  return times(significand_of(result), power(exponent_of(result), 30), 23);
}

// The square of a float from 0 to 1, in Q31. Adding 1 leaves its fixed-point form in the fraction's bits.
FORTLIFT_INLINE i32 fixed_square(const i32& size) {
  const i32 digits = aie::min(aie::sub(bits(aie::add(real(size), 1.0f)), float_bits(1.0f)), fraction_bits);
  return times(digits, digits, 15);
}

// x (1 + z p(z)) for z = x^2, where x is at most 1 and z p(z) is from -1/2 to 0.
template <const auto& tail>
FORTLIFT_INLINE Scaled odd_series(const i32& size) {
  const i32 square = fixed_square(size);
  return shrunk(taken_apart(size), times(square, series<tail, 31>(square), 31));
}

// 2 x (1 + p(x^2)), for a function that may pass x. The polynomial must not fall under -1/2.
template <const auto& excess>
FORTLIFT_INLINE i32 growing_odd_series(const i32& size) {
  const Scaled x = taken_apart(size);
  return rounded(shrunk({aie::add(x.exponent, unit), x.significand}, series<excess, 31>(fixed_square(size))));
}

// x is 2^power (1 + excess), with 1 + excess between sqrt(1/2) and sqrt(2).
struct Octave {
  i32 power, excess;  // in Q23 and Q24
};

FORTLIFT_INLINE Octave octave(const i32& x) {
  const i32 power = aie::bit_and(-unit, aie::sub(x, float_bits(0.70710678f)));
  const i32 steps = aie::sub(aie::sub(x, power), float_bits(1.0f));
  return {power, aie::add(steps, aie::max(steps, 0))};
}

// The logarithm to the base e, or to the base 10.
template <bool is_common>
FORTLIFT_INLINE fast::Checked<f32> logarithm(const f32& x) {
  const auto [power, excess] = octave(bits(x));
  const i32 ratio = series<log_ratio, 30>(aie::upshift(excess, 7));
  Scaled size = normalized<30, 24>(aie::mac(aie::mul(power, in_q(31, log_two)), excess, ratio));
  if constexpr (is_common)
    size = shrunk({aie::sub(size.exponent, unit), size.significand}, all(in_q(31, 2 / log_ten - 1)));
  const i32 from_one = aie::sub(bits(x), float_bits(1.0f));
  return {signed_as(aie::select(rounded(size), from_one, is_nothing(from_one)), from_one), is_abnormal(bits(x))};
}

// The sine of what is left of |x| after an even number of quarter turns, or for a cosine after an odd number.
template <bool is_cosine>
FORTLIFT_INLINE fast::Checked<f32> sine(const f32& x) {
  const i32 size = size_of(x);
  const Product angle = aie::mul(significand_of(size), power(exponent_of(size), 16));  // in Q39
  const i32 turned = times(angle.to_vector<int32>(23), in_q(31, 1 / pi), 31);          // half turns, in Q16
  const i32 halves = aie::downshift(is_cosine ? turned : aie::add(turned, 1 << 15), 16);
  const i32 quarters = is_cosine ? aie::bit_or(1, aie::add(halves, halves)) : aie::add(halves, halves);
  const i32 rough = aie::sub(angle.to_vector<int32>(9), times(quarters, quarter_turn[0], 0));  // in Q30
  const Product left = aie::msc(Product(rough, 31), quarters, all(quarter_turn[1]));
  const i32 r = left.to_vector<int32>(31), square = times(r, r, 31);  // in Q30; and a quarter of its square, in Q31

  Scaled lead = normalized<31, 30>(left);
  const mask is_direct = is_cosine ? mask(false) : is_nothing(quarters);  // fixed point would lose a small x's digits
  if constexpr (!is_cosine) {
    const Scaled own = taken_apart(size);
    lead = {aie::select(lead.exponent, own.exponent, is_direct),
            aie::select(lead.significand, own.significand, is_direct)};
  }
  const i32 result = rounded(shrunk(lead, times(square, series<sin_tail, 31>(square), 31)));
  const i32 sign = opposition(opposition(r, aie::upshift(halves, 31)), is_cosine ? all(sign_bit) : bits(x));
  // The error in the quarter turns would show in a remainder that is very small beside their number.
  const mask is_too_close = aie::le(aie::abs(r), aie::add(aie::downshift(quarters, 6), 1)) & ~is_direct;
  return {signed_as(result, sign), aie::ge(size, float_bits(0x1p15f)) | is_too_close};
}

}  // namespace fortlift::fixed

namespace fortlift::fast {

using namespace fixed;

// Division and the square root are IEEE's. An estimate names the midpoint between two floats, and the sign of an exact
// remainder tells which side of it the result lies on.
// Each has three stages, which are short enough for pipelined loops. A stage takes the last one's result.

// The float above the midpoint, or the one below if the remainder is negative, and so -1 after a long shift.
FORTLIFT_INLINE i32 nearer(const i32& above, const Product& remainder) {
  return aie::add(above, remainder.to_vector<int32>(32));
}

FORTLIFT_INLINE i32 reciprocal_digits(const f32& y) { return reciprocal<23>(significand_of(bits(y))); }

// The quotient of the significands, as the bits of a float that is 2^-125 times too small.
FORTLIFT_INLINE i32 quotient_digits(const f32& x, const f32& y, const i32& reciprocal) {
  const i32 whole = significand_of(bits(x)), divisor = significand_of(bits(y));
  const mask is_less = aie::lt(whole, divisor);
  const i32 dividend = doubled_where(is_less, whole);
  const Product estimate = aie::mul(dividend, reciprocal);
  const i32 midpoint = aie::bit_or(1, estimate.to_vector<int32>(29));
  const i32 above = aie::add(estimate.to_vector<int32>(30), aie::select(unit + 1, 1, is_less));
  return nearer(above, aie::msc(Product(dividend, 24), midpoint, divisor));
}

FORTLIFT_INLINE Checked<f32> quotient(const f32& x, const f32& y, const i32& digits) {
  const i32 size = size_of(x);
  const mask is_zero = is_nothing(size);
  const i32 result = aie::add(digits, aie::sub(exponent_of(size), aie::sub(exponent_of(bits(y)), 125 * unit)));
  // A quotient that has rounded up to the least normal number may have had to stay a denormal.
  const mask is_out = is_abnormal(size) | is_outside(result, unit + 1, exponent_bits);
  return {signed_as(aie::select(result, size, is_zero), opposition(bits(x), bits(y))),
          (is_out & ~is_zero) | is_abnormal(size_of(y))};
}

FORTLIFT_INLINE Checked<f32> div(const f32& x, const f32& y) {
  return quotient(x, y, quotient_digits(x, y, reciprocal_digits(y)));
}

FORTLIFT_INLINE mask has_odd_power(const f32& x) { return is_nothing(aie::bit_and(unit, bits(x))); }

// It fills half of the vector.
FORTLIFT_INLINE i32 root_guess(const f32& x) {
  return guess_at_inverse_root<23>(significand_of(bits(x)), has_odd_power(x)).grow<2 * lanes>().cast_to<int32>();
}

FORTLIFT_INLINE i32 root_digits(const f32& x, const i32& guess) {
  return roots<23>(significand_of(bits(x)), has_odd_power(x), guess.cast_to<int16>().extract<lanes>(0)).root;
}

FORTLIFT_INLINE Checked<f32> root(const f32& x, const i32& estimate) {
  const mask is_zero = is_nothing(size_of(x));
  const i32 m = doubled_where(has_odd_power(x), significand_of(bits(x)));
  const i32 midpoint = aie::bit_or(1, aie::downshift(estimate, 5));
  const i32 exponent = exponent_of(aie::logical_downshift(aie::add(bits(x), 125 * unit), 1));
  const i32 above = aie::add(aie::add(exponent, 1), aie::downshift(estimate, 6));
  const i32 nearest = nearer(above, aie::msc(Product(m, 25), midpoint, midpoint));
  return {real(aie::select(nearest, bits(x), is_zero)), is_abnormal(bits(x)) & ~is_zero};
}

FORTLIFT_INLINE Checked<f32> sqrt(const f32& x) { return root(x, root_digits(x, root_guess(x))); }

FORTLIFT_INLINE Checked<f32> floor(const f32& x) { return whole_number<false>(x, aie::lt(bits(x), 0)); }
FORTLIFT_INLINE Checked<f32> ceil(const f32& x) { return whole_number<false>(x, aie::ge(bits(x), 0)); }
FORTLIFT_INLINE Checked<f32> trunc(const f32& x) { return whole_number<false>(x, mask(false)); }
FORTLIFT_INLINE Checked<f32> round(const f32& x) { return whole_number<true>(x, mask(false)); }

FORTLIFT_INLINE Checked<f32> exp_of_power(const f32& x, const i32& fraction, const i32& exponent) {
  return {real(two_to(fraction, exponent)), aie::ge(size_of(x), float_bits(87.0f))};
}

FORTLIFT_INLINE Checked<f32> exp(const f32& x) {
  const auto [fraction, exponent] = exp_power(x);
  return exp_of_power(x, fraction, exponent);
}

FORTLIFT_INLINE Checked<f32> log(const f32& x) { return logarithm<false>(x); }
FORTLIFT_INLINE Checked<f32> log10(const f32& x) { return logarithm<true>(x); }
FORTLIFT_INLINE Checked<f32> sin(const f32& x) { return sine<false>(x); }
FORTLIFT_INLINE Checked<f32> cos(const f32& x) { return sine<true>(x); }

// A series while the result is under about a half, and then (1 - u)/(1 + u) for u = exp(-2 |x|).
FORTLIFT_INLINE Checked<f32> tanh(const f32& x) {
  const i32 size = size_of(x);
  const i32 near = rounded(odd_series<tanh_tail>(size)), u = decay(size);
  const i32 ratio = times(aie::sub(1 << 30, u), reciprocal<30>(aie::add(u, 1 << 30)), 30);
  const i32 far = assembled(all(float_bits(1.0f)), aie::min(aie::sub(ratio, 1 << 30), 0));
  return {signed_as(aie::select(far, near, aie::lt(size, float_bits(0.5625f))), bits(x)), aie::gt(size, exponent_bits)};
}

// Half of exp(|x|) (1 + u), or of exp(|x|) (1 - u), with the same u.

FORTLIFT_INLINE Checked<f32> cosh(const f32& x) {
  const i32 size = size_of(x),
            result = rounded(shrunk(taken_apart(exponential(real(size))), aie::sub(decay(size), 1 << 30)));
  return {real(aie::max(result, float_bits(1.0f))), aie::ge(size, float_bits(87.0f))};
}

FORTLIFT_INLINE Checked<f32> sinh(const f32& x) {
  const i32 size = size_of(x), less = aie::neg(decay(size));
  const i32 far = rounded(shrunk(taken_apart(aie::sub(exponential(real(size)), unit)), aie::add(less, less)));
  const i32 result = aie::select(far, growing_odd_series<sinh_excess>(size), aie::lt(size, float_bits(1.0f)));
  return {signed_as(result, bits(x)), aie::ge(size, float_bits(87.0f))};
}

FORTLIFT_INLINE Checked<f32> tan(const f32& x) {
  const Checked<f32> rise = sin(x), run = cos(x), slope = div(rise.value, run.value);
  return {slope.value, rise.doubt | run.doubt | slope.doubt};
}

// The angle to the nearer axis, added to that axis's own or taken from it.
FORTLIFT_INLINE Checked<f32> atan2(const f32& y, const f32& x) {
  const i32 rise = size_of(y), run = size_of(x);
  const mask is_steep = aie::gt(rise, run), is_behind = aie::lt(bits(x), 0);
  const auto [slope, doubt] = div(real(aie::min(rise, run)), real(aie::max(rise, run)));
  const Scaled near = odd_series<atan_tail>(bits(slope));
  const i32 offset = times(near.significand, power(near.exponent, 29), 30);  // in Q29
  const i32 axis = aie::select(in_q(29, pi), in_q(29, pi / 2), is_steep);
  const i32 angle = aie::select(aie::sub(axis, offset), aie::add(axis, offset), is_steep & is_behind);
  const i32 far = bits(aie::to_float<float>(as_unsigned(angle), 29));
  return {signed_as(aie::select(rounded(near), far, is_steep | is_behind), bits(y)), doubt};
}

FORTLIFT_INLINE Checked<f32> atan(const f32& x) { return atan2(x, real(all(float_bits(1.0f)))); }

// One polynomial below 1/2, and another up to 4, from where the result is 1.
FORTLIFT_INLINE Checked<f32> erf(const f32& x) {
  const i32 size = size_of(x), digits = times(significand_of(size), power(exponent_of(size), 7), 0);
  const i32 lack = series<erfc_centred, 30>(aie::sub(digits, int32(9u << 28)));  // x - 9/4 in Q30 is half that in Q31
  const i32 far = assembled(all(float_bits(1.0f)), aie::min(aie::neg(lack), 0));
  const i32 below_four = aie::select(far, growing_odd_series<erf_excess>(size), aie::lt(size, float_bits(0.5f)));
  const i32 result = aie::select(below_four, float_bits(1.0f), aie::ge(size, float_bits(4.0f)));
  const mask is_zero = is_nothing(size);
  return {signed_as(aie::select(result, size, is_zero), bits(x)), is_abnormal(size) & ~is_zero};
}

// 2^(y log2 x), for x that is not negative. Each product is taken twice: roughly for the whole part of that exponent,
// and modulo 2 for its fraction. An error in the logarithm grows with y, so |y| must be under 32.
FORTLIFT_INLINE Checked<f32> pow(const f32& x, const f32& y) {
  const auto [octaves, excess] = octave(bits(x));
  const i32 whole_log = aie::downshift(octaves, 18), f = aie::upshift(excess, 7);  // in Q5 and Q31
  const i32 fine_log = times(f, series<log2_ratio, 30>(f), 30);
  const Product wide_y = aie::mul(significand_of(bits(y)), power(aie::bit_and(-unit, bits(y)), 26));  // in Q49
  const i32 y_high = wide_y.to_vector<int32>(23), y_low = aie::bit_and(fraction_bits, wide_y.to_vector<int32>(0));
  const Product large = aie::mul(y_high, whole_log), small = aie::mul(y_high, fine_log);
  const i32 rough = aie::add(aie::add(large.to_vector<int32>(15), 1 << 15), small.to_vector<int32>(41));
  const i32 count = aie::downshift(rough, 16);
  const i32 parts =
      aie::add(aie::add(large.to_vector<int32>(0), times(y_low, whole_log, 23)), small.to_vector<int32>(26));
  const i32 fraction = aie::add(aie::add(parts, times(y_low, fine_log, 49)), aie::upshift(count, 31));
  const i32 result =
      assembled(aie::upshift(aie::add(count, 127), 23), times(fraction, series<exp2_ratio, 31>(fraction), 32));

  const mask is_zero = is_nothing(bits(x)) & aie::gt(bits(y), 0);
  const mask is_hard = is_outside(size_of(y), float_bits(0x1p-26f), float_bits(32.0f));
  const mask is_out_of_range = (is_abnormal(bits(x)) | is_outside(count, -125, 128)) & ~is_zero;
  const mask is_one = is_nothing(size_of(y));
  const i32 value = aie::select(aie::select(result, bits(x), is_zero), float_bits(1.0f), is_one);
  return {real(value), (is_hard | is_out_of_range) & ~is_one};
}

}  // namespace fortlift::fast
