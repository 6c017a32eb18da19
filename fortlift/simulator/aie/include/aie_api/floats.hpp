// What aie2 computes on floats in each lane, which is not what IEEE would. docs/simulator.md gives the sources.
#pragma once

#include "lanes.hpp"

namespace aie {

// The first four are directions. The others go to the nearest, and say where a half goes.
enum class rounding_mode : unsigned {
  floor = 0,
  ceil = 1,
  symmetric_floor = 2,
  symmetric_ceil = 3,
  negative_inf = 8,
  positive_inf = 9,
  symmetric_zero = 10,
  symmetric_inf = 11,
  conv_even = 12,
  conv_odd = 13,
};

}  // namespace aie

namespace aie_sim {

constexpr uint32_t sign_bit = 0x80000000, exponent_bits = 0x7f800000, least_normal = 0x00800000;

// The bits of that float.
consteval uint32_t power_of_two(int exponent) { return (127 + exponent) * least_normal; }

// Of powers. A NaN, as from infinity times zero, is the greatest whatever its sign.
AIE_SIM_FUNCTION Chunk greater_of(Chunk a, Chunk b) { return a < b ? b : a; }

AIE_SIM_FUNCTION Chunk exponent_of(Chunk a) { return a & all<exponent_bits>(); }

AIE_SIM_FUNCTION Signed nearest_integer(Floats a) {
#if defined(__AVX2__)
  return __builtin_ia32_cvtps2dq256(a);
#elif defined(__SSE2__)
  return __builtin_ia32_cvtps2dq(a);
#else
  for (unsigned i = 0; i < chunk_lanes; ++i) a[i] = __builtin_fabsf(a[i]) < 0x1p31f ? __builtin_rintf(a[i]) : 0;
  return __builtin_convertvector(a, Signed);
#endif
}

// The adder has no guard bit. It rounds each term to the last place of the greatest exponent among them, adds those
// exactly, and rounds again. Denormal terms count, but a denormal sum becomes a zero. A sum of zeros is +0.
// A sum of products that overflows is IEEE's.
template <bool has_products, typename... Terms>
AIE_SIM_ROUTINE __attribute__((cold)) Chunk any_sum(Chunk greatest_power, Terms... terms) {
  const Chunk plain = Chunk((terms + ...)), power = greater_of(exponent_of(greatest_power), all<least_normal>());
  const Floats two_over_power = Floats(exponent_bits - power);
  const Chunk units = (Chunk(nearest_integer(terms * two_over_power * 0x1p22f)) + ...);
  const Chunk sum = Chunk(__builtin_convertvector(Signed(units), Floats) * 0x1p-23f * Floats(power));
  Signed is_special = power == exponent_bits;
  if constexpr (has_products) is_special |= exponent_of(plain) == exponent_bits;
  return blend(sum & ~(Chunk(exponent_of(sum) == 0) >> 1), plain, Chunk(is_special));
}

// The lanes in which a word is not from `lowest` to `highest`.
template <uint32_t lowest, uint32_t highest>
AIE_SIM_FUNCTION Chunk outside(Chunk a) {
  constexpr uint32_t to_top = INT32_MAX - highest;  // greater words wrap around
  return Chunk(Signed(a + all<to_top>()) < Signed(all<lowest + to_top>()));
}

// Where the greatest power is from 2^-103 to 2^120, no step of a sum can overflow or be denormal.
AIE_SIM_FUNCTION Chunk is_extreme(Chunk power) { return outside<power_of_two(-103), power_of_two(120)>(power); }

// Whether any of those lanes has a term other than zero.
template <typename... Terms>
AIE_SIM_FUNCTION bool has_terms(Chunk lanes, Terms... terms) {
  return share_bits(lanes, (Chunk(terms) | ...) << 1);
}

// The same sum, in half the steps where no power is extreme. The first term waits least, since it is often a total.
template <bool has_products, typename... Terms>
AIE_SIM_FUNCTION Chunk aligned_sum(Chunk power, Terms... terms) {
  if (has_terms(is_extreme(power), terms...)) [[unlikely]] {
    return any_sum<has_products>(power, terms...);
  }
  const Floats places = Floats(all<power_of_two(23) + power_of_two(0)>() - power), place = Floats(power) * 0x1p-23f;
  const Chunk units = (Chunk(nearest_integer(terms * places)) + ...);
  return Chunk(__builtin_convertvector(Signed(units), Floats) * place);
}

AIE_SIM_FUNCTION Chunk float_sum(Chunk a, Chunk b) {
  return aligned_sum<false>(greater_of(exponent_of(a), exponent_of(b)), Floats(a), Floats(b));
}

AIE_SIM_FUNCTION Chunk float_difference(Chunk a, Chunk b) {
  return aligned_sum<false>(greater_of(exponent_of(a), exponent_of(b)), Floats(a), Floats(b ^ all<sign_bit>()));
}

// The power of two that a factor's exponent stands for, or 0 for a zero.
AIE_SIM_FUNCTION Floats power_of(Chunk a) {
  return Floats(greater_of(exponent_of(a), all<least_normal>()) & Chunk(Floats(a) != 0));
}

// A term of a multiply-accumulate. A product is aligned by its factors' exponents alone, so one whose significand
// reaches 2 keeps an extra bit.
struct Term {
  Floats value, power;
};

AIE_SIM_FUNCTION Term total_term(Chunk a) { return {Floats(a), Floats(exponent_of(a))}; }

// The factors are bfloat16s, held as floats, so their product is exact.
AIE_SIM_FUNCTION Term product_term(Chunk a, Chunk b) { return {Floats(a) * Floats(b), power_of(a) * power_of(b)}; }

template <typename... Others>
AIE_SIM_FUNCTION Chunk greatest_power(const Term& first, const Others&... others) {
  if constexpr (sizeof...(others) == 0) {
    return Chunk(first.power);
  } else {
    return greater_of(Chunk(first.power), greatest_power(others...));
  }
}

// All the terms of one instruction are added at once, with no rounding in between.
template <typename... Terms>
AIE_SIM_FUNCTION Chunk sum_of_terms(const Terms&... terms) {
  return aligned_sum<true>(greatest_power(terms...), terms.value...);
}

AIE_SIM_FUNCTION Chunk from_bfloat16(Chunk a) { return a << 16; }
AIE_SIM_FUNCTION Chunk bfloat16_product(Chunk a, Chunk b) { return sum_of_terms(product_term(a << 16, b << 16)); }

template <bool subtract>
AIE_SIM_FUNCTION Chunk bfloat16_mac(Chunk total, Chunk a, Chunk b) {
  if constexpr (subtract) {
    // This is how a float is cut into pieces. A product has 14 bits below its power, so the adder rounds neither term
    // if that power is at most 9 places under the total's. The host's own difference is then the chip's.
    const Floats product = Floats(a << 16) * Floats(b << 16);
    const Chunk power = exponent_of(total), below = Chunk(Floats(exponent_of(a << 16)) * Floats(exponent_of(b << 16)));
    if (!has_terms(is_extreme(power) | outside<0, 9 * least_normal>(power - below), total, product)) {
      return Chunk(Floats(total) + (0.0f - product));
    }
  }
  return sum_of_terms(total_term(total), product_term(subtract ? a << 16 ^ all<sign_bit>() : a << 16, b << 16));
}

AIE_SIM_FUNCTION Chunk bfloat16_products(Chunk a, Chunk b, Chunk c, Chunk d) {
  return sum_of_terms(product_term(a << 16, b << 16), product_term(c << 16, d << 16));
}

AIE_SIM_FUNCTION Chunk bfloat16_mac_of_two(Chunk total, Chunk a, Chunk b, Chunk c, Chunk d) {
  return sum_of_terms(total_term(total), product_term(a << 16, b << 16), product_term(c << 16, d << 16));
}

// Narrowing adds to the magnitude whatever carries it to the next bfloat16 just when the mode rounds away from zero.
AIE_SIM_FUNCTION Chunk narrow_float(int mode, Chunk a) {
  using enum aie::rounding_mode;
  const Chunk negative = a >> 31, odd = a >> 16 & 1;
  Chunk away = {};
  switch (aie::rounding_mode(mode)) {
    case floor:
    case negative_inf: away = negative; break;
    case ceil:
    case positive_inf: away = 1 - negative; break;
    case symmetric_ceil:
    case symmetric_inf: away += 1; break;
    case conv_even: away = odd; break;
    case conv_odd: away = 1 - odd; break;
    default: break;
  }
  const Chunk rounded = a + (mode >= int(negative_inf) ? 0x7fff + away : -away >> 16);
  return blend(rounded, a | all<0x400000>(), Chunk(Floats(a) != Floats(a))) >> 16;
}

template <unsigned N>
AIE_SIM_FUNCTION Lanes<N> to_bfloat16(const Lanes<N>& a, aie::rounding_mode mode) {
  if (mode == aie::rounding_mode::floor) return each_by<narrow_float>(int(aie::rounding_mode::floor), a);
  return each_by<narrow_float>(int(mode), a);
}

// The chip has no float multiplier. Its compiler cuts each operand into three bfloat16 pieces, rounding down.
struct Pieces {
  Chunk high, middle, low;

  AIE_SIM_FUNCTION static Chunk first_of(Chunk a) { return narrow_float(int(aie::rounding_mode::floor), a) << 16; }

  AIE_SIM_FUNCTION explicit Pieces(Chunk whole) : high(first_of(whole)) {
    const Chunk rest = float_difference(whole, high);
    middle = first_of(rest);
    low = first_of(float_difference(rest, middle));
  }
};

// The nine products are summed from the smallest, and a total joins the last. Each step waits for the one before, so
// it is taken in all the lanes at once.
template <unsigned N>
AIE_SIM_ROUTINE Lanes<N> float_mac(const Lanes<N>& total, const Lanes<N>& left, const Lanes<N>& right) {
  constexpr unsigned chunks = N / chunk_lanes,
                     order[][2] = {{2, 2}, {2, 1}, {1, 2}, {0, 2}, {1, 1}, {2, 0}, {1, 0}, {0, 1}};
  Chunk operands[2][chunks], totals[chunks], sums[chunks] = {};
  Term pieces[2][3][chunks];
  write_lanes(operands[0], left);
  write_lanes(operands[1], right);
  write_lanes(totals, total);
  for (unsigned side = 0; side < 2; ++side) {
    for (unsigned i = 0; i < chunks; ++i) {
      const Pieces cut(operands[side][i]);
      pieces[side][0][i] = {Floats(cut.high), power_of(cut.high)};
      pieces[side][1][i] = {Floats(cut.middle), power_of(cut.middle)};
      pieces[side][2][i] = {Floats(cut.low), power_of(cut.low)};
    }
  }
  const auto product = [&](unsigned p, unsigned q, unsigned i) __attribute__((AIE_SIM_EXEMPT, always_inline)) {
    return Term{pieces[0][p][i].value * pieces[1][q][i].value, pieces[0][p][i].power * pieces[1][q][i].power};
  };
  for (const auto& [p, q] : order) {
    for (unsigned i = 0; i < chunks; ++i) sums[i] = sum_of_terms(total_term(sums[i]), product(p, q, i));
  }
  for (unsigned i = 0; i < chunks; ++i) {
    sums[i] = sum_of_terms(total_term(totals[i]), total_term(sums[i]), product(0, 0, i));
  }
  return read_lanes<N>(sums);
}

template <unsigned N>
AIE_SIM_FUNCTION Lanes<N> float_product(const Lanes<N>& a, const Lanes<N>& b) {
  return float_mac(Lanes<N>{}, a, b);
}

// Conversion to an integer adds a large constant, which rounds to nearest: once for each half of the result.
AIE_SIM_FUNCTION Signed clamp(Signed a, int32_t low, int32_t high) { return a < low ? low : a > high ? high : a; }

AIE_SIM_FUNCTION Chunk float_to_fixed(int shift, Chunk a) {
  const Chunk upper = Chunk{} + ((0x5301u - 128 * shift) << 16), lower = Chunk{} + ((0x4b01u - 128 * shift) << 16);
  const Signed high = clamp(Signed(float_sum(a, upper) - upper), -32768, 32767);
  const Chunk rest = float_difference(a, float_difference(upper + Chunk(high), upper));
  const Signed low = clamp(Signed(float_sum(rest, lower) - lower), -65535, 65535);
  return Chunk(high == -32768 && low < 0 ? Signed{} + INT32_MIN : Signed((Chunk(high) << 16) + Chunk(low)));
}

// The instruction for a bfloat16 rounds down, and saturates.
AIE_SIM_FUNCTION Chunk bfloat16_to_fixed(int shift, Chunk a) {
  const Floats x = Floats(a << 16) * __builtin_bit_cast(float, (127 + shift) << 23);
  const Signed too_large = ~(x < 0x1p31f);
  const Floats inside = too_large ? 0 : x < -0x1p31f ? -0x1p31f : x;
  const Signed truncated = __builtin_convertvector(inside, Signed);
  return Chunk(too_large ? INT32_MAX : truncated + (__builtin_convertvector(truncated, Floats) > inside));
}

// An integer's halves are converted apart and then added, so a negative one can be rounded as the next binade is.
template <bool has_sign>
AIE_SIM_FUNCTION Chunk fixed_to_float(int shift, Chunk a) {
  const float scale = __builtin_bit_cast(float, (127 - shift) << 23);
  const Floats high = __builtin_convertvector(has_sign ? Signed(a) >> 16 : Signed(a >> 16), Floats) * 0x1p16f * scale;
  const Floats low = __builtin_convertvector(Signed(a & 0xffff), Floats) * scale;
  return has_sign ? float_sum(Chunk(high), Chunk(low)) : Chunk(high + low);
}

// Floats are compared by the sign of their difference, which is kept when that underflows.
AIE_SIM_FUNCTION Chunk float_less(Chunk a, Chunk b) {
  const Chunk gap = float_difference(a, b);
  return Chunk((Signed(gap) < 0) & (Floats(gap) == Floats(gap)));
}

AIE_SIM_FUNCTION Chunk float_at_least(Chunk a, Chunk b) {
  const Chunk gap = float_difference(a, b);
  return Chunk((Signed(gap) >= 0) & (Floats(gap) == Floats(gap)));
}

// Of bfloat16s, -0 is less than +0.
AIE_SIM_FUNCTION Chunk bfloat16_less(Chunk a, Chunk b) {
  return Chunk((Floats(a << 16) < Floats(b << 16)) | ((a == 0x8000) & (b == 0)));
}

}  // namespace aie_sim
