// The fast forms: inline, and with no branch or call, so that the compiler can overlap them and pipeline their loop.
// Each is right only for some operands. A kernel collects its doubts, and redoes the tile with the careful forms of
// fortlift_vector.h if it has any. Here are the sums and products of floats, whose operands the kernel tests itself.
#pragma once

#include "fortlift_fast_doubles.h"
#include "fortlift_fast_functions.h"
#include "fortlift_vector.h"

namespace fortlift::fast {

// Sums and products keep their values in accumulators, and each trip to a vector register takes the move slot. But an
// accumulator can be narrowed to 16 bits in the store slot, so the tests and the cuts are made that way.

using Piece = aie::vector<bfloat16, lanes>;
using PiecePair = aie::vector<bfloat16, 2 * lanes>;
using HighBits = aie::vector<uint16, lanes>;
using Total = aie::accum<accfloat, lanes>;
using TotalBits = aie::accum<acc32, lanes>;

constexpr int rank_shift = 15;  // leaves a float's exponent and the top of its fraction, and wraps its sign away

FORTLIFT_INLINE TotalBits total_bits(const f32& x) { return Total(x).cast_to<acc32>(); }

// The rank of the float one step down, which puts zero at the far end.
FORTLIFT_INLINE HighBits rank_below(const f32& x) {
  return aie::sub(total_bits(x), total_bits(real(all(1)))).to_vector<uint16>(rank_shift);
}

// Whether a float other than zero is at most the bound, which is a power of two.
FORTLIFT_INLINE mask is_under(const f32& x, int32 bound) { return aie::lt(rank_below(x), uint16(bound >> rank_shift)); }

// No factor may be tiny, also after so many halvings, or products of its pieces could underflow.
template <int halvings = 0>
FORTLIFT_INLINE mask is_tiny(const f32& x) {
  return is_under(x, float_bits(0x1p-50f) + halvings * unit);
}

// The same in the move slot alone, for a recurrence, whose steps fill the vector slot. Doubling a float's bits drops
// the sign, and negating them puts zero at the far end.
FORTLIFT_INLINE mask is_tiny_by_moves(const f32& x) {
  return aie::gt(as_unsigned(aie::neg(aie::add(bits(x), bits(x)))), -2 * uint32(float_bits(0x1p-50f)));
}

// No term may be grainy. The others are multiples of 2^-126, so no sum of them is denormal.
FORTLIFT_INLINE mask is_grainy(const f32& x) { return is_under(x, float_bits(0x1p-103f)); }

// An infinity or a NaN makes every sum and product after it one or the other, so only the last needs this test.
FORTLIFT_INLINE mask is_huge(const f32& x) {
  return aie::ge(total_bits(x).to_vector<uint16>(rank_shift), uint16(exponent_bits >> rank_shift));
}

// The lanes whose doubts count. A comparison spares the scalar slot, which joins the masks.
FORTLIFT_INLINE mask lanes_below(int count) { return aie::lt(vector::iota(0), count); }

// The chip's sums, which are within 1.5 ulp of the larger term. A zero is positive.

FORTLIFT_INLINE f32 add(const f32& a, const f32& b) { return aie::add(a, b); }
FORTLIFT_INLINE f32 sub(const f32& a, const f32& b) { return aie::sub(a, b); }

inline f32 reduce_add(const f32& v) {
  return vector::reduce(v, [](const f32& a, const f32& b) { return aie::add(a, b); });
}

// It is truncated: were it rounded up to a power of two, the adder would lose the last bit of what is left.
FORTLIFT_INLINE HighBits high_bits(const Total& x) { return x.cast_to<acc32>().to_vector<uint16>(16); }
FORTLIFT_INLINE Piece high_piece(const Total& x) { return high_bits(x).cast_to<bfloat16>(); }
FORTLIFT_INLINE Total without(const Total& x, const Piece& piece) { return aie::msc(x, piece, bfloat16(1.0f)); }

// Sums within 2 ulp of themselves, which are zero only if they should be. Where terms cancel, the chip loses the
// smaller one's last bit. So that one's high piece is first taken from both, which is exact and leaves them small.

FORTLIFT_INLINE f32 sub_closely(const f32& a, const f32& b) {
  const Piece shared = aie::min(high_bits(Total(a)), high_bits(Total(b))).cast_to<bfloat16>();
  return aie::sub(without(Total(a), shared), without(Total(b), shared)).to_vector<float>();
}

FORTLIFT_INLINE f32 add_closely(const f32& a, const f32& b) {
  const HighBits negated = aie::add(high_bits(Total(b)), uint16(0x8000));
  const Piece shared = aie::min(high_bits(Total(a)), negated).cast_to<bfloat16>();
  return aie::add(without(Total(a), shared), aie::mac(Total(b), shared, bfloat16(1.0f))).to_vector<float>();
}

// IEEE's sums and product, made on the integer multiplier.

FORTLIFT_INLINE f32 add_exactly(const f32& a, const f32& b) {
  constexpr int reach = 26;  // a term that lies further down than this is under a quarter of the last place anyway
  const i32 x = size_of(a), y = size_of(b), large = aie::max(x, y), small = aie::min(x, y), lead = exponent_of(large);
  const auto digits = [](const i32& size)
                          __attribute__((always_inline)) { return aie::min(significand_of(size), size); };
  const i32 one = aie::select(float_bits(1.0f), float_bits(-1.0f), aie::lt(opposition(bits(a), bits(b)), 0));
  const i32 factor = power(aie::add(aie::max(aie::sub(exponent_of(small), lead), -reach * unit), one), reach);
  const i32 sum = nearest_float<25 + reach>(aie::mac(Product(digits(large), reach), digits(small), factor));
  const mask vanishes = is_nothing(sum);
  const i32 size = aie::select(aie::add(sum, aie::sub(lead, (150 + reach) * unit)), sum, vanishes);
  const i32 sign = aie::select(aie::select(bits(a), bits(b), aie::lt(x, y)), aie::bit_and(bits(a), bits(b)), vanishes);
  return signed_as(aie::select(size, large, aie::ge(large, exponent_bits)), sign);
}

FORTLIFT_INLINE f32 sub_exactly(const f32& a, const f32& b) { return add_exactly(a, vector::neg(b)); }

FORTLIFT_INLINE f32 mul_exactly(const f32& a, const f32& b) {
  const i32 x = size_of(a), y = size_of(b), large = aie::max(x, y), small = aie::min(x, y);
  const i32 product = nearest_float<48>(aie::mul(significand_of(x), significand_of(y)));
  const i32 scale = aie::add(aie::sub(exponent_of(x), 150 * unit), aie::sub(exponent_of(y), 150 * unit));
  const i32 size = as_signed(aie::min(as_unsigned(aie::add(product, scale)), uint32{exponent_bits}));
  const i32 finite = aie::select(size, small, is_nothing(small));
  return signed_as(aie::select(finite, large, aie::ge(large, exponent_bits)), opposition(bits(a), bits(b)));
}

// Products by bfloat16 pieces. One instruction multiplies two pairs of pieces, and adds both to each lane.

// The first operand of a product. Cutting it leaves the move slot and the vector registers almost free.
struct Pieces {
  PiecePair high_and_middle, low_twice;
};

FORTLIFT_INLINE Pieces cut(const f32& x) {
  const Piece high = high_piece(Total(x));
  const Total rest = without(Total(x), high);
  const Piece middle = rest.to_vector<bfloat16>(), low = without(rest, middle).to_vector<bfloat16>();
  return {aie::concat(high, middle), aie::concat(low, low)};
}

// The second operand, of at most 8 `count` significant bits.
template <int count>
struct Factor {
  PiecePair twice[count], high_and_middle;
};

template <int count = 3>
FORTLIFT_INLINE Factor<count> cut_invariant(const f32& x) {
  Piece pieces[3] = {high_piece(Total(x)), aie::zeros<bfloat16, lanes>(), {}};
  Total rest(x);
  FORTLIFT_UNROLL for (int i = 1; i < count; ++i) {
    rest = without(rest, pieces[i - 1]);
    pieces[i] = rest.to_vector<bfloat16>();
  }
  Factor<count> factor;
  FORTLIFT_UNROLL for (int i = 0; i < count; ++i) factor.twice[i] = aie::concat(pieces[i], pieces[i]);
  factor.high_and_middle = aie::concat(pieces[0], pieces[1]);
  return factor;
}

// Within about an ulp, and exact if a float can hold it. Only the product of the low pieces is left out.
template <int count>
FORTLIFT_INLINE f32 mul(const Pieces& a, const Factor<count>& b) {
  Total sum;
  if constexpr (count == 1) {
    sum = mul_elem_16_2(a.low_twice, b.high_and_middle);
  } else {  // the low piece is the last to be ready
    sum = mul_elem_16_2(a.high_and_middle, b.twice[count - 1]);
    if constexpr (count == 3) sum = mac_elem_16_2(a.high_and_middle, b.twice[1], sum);
    sum = mac_elem_16_2(a.low_twice, b.high_and_middle, sum);
  }
  sum = mac_elem_16_2(a.high_and_middle, b.twice[0], sum);
  return sum.to_vector<float>();
}

// Exact, for a float that is finite and will not be tiny. Each zero wraps round in one of the two orders.
template <int halvings>
FORTLIFT_INLINE f32 halved(const f32& x) {
  const u32 lowered = as_unsigned(aie::sub(bits(x), halvings * unit));
  return real(aie::min(as_signed(aie::min(lowered, as_unsigned(bits(x)))), bits(x)));
}

// A zero from `mul` is positive, whatever its factors.
FORTLIFT_INLINE f32 with_sign_of_product(const f32& product, const f32& a, const f32& b) {
  return signed_as(bits(product), opposition(bits(a), bits(b)));
}

// The same, where the other factor is positive.
FORTLIFT_INLINE f32 with_sign_of(const f32& product, const f32& a) { return signed_as(bits(product), bits(a)); }

// A loop that is split goes through its row in blocks of so many vectors.

inline int blocks_in(int extent, unsigned vectors) { return (extent + vectors * lanes - 1) / (vectors * lanes); }

// In vectors. Only the first block is short, so a pass that runs on past its block stays within the row.
inline int block_start(int extent, unsigned vectors, unsigned in_flight, int block) {
  const int end = blocks_in(extent, in_flight) * in_flight, start = end - (blocks_in(extent, vectors) - block) * vectors;
  return start < 0 ? 0 : start;
}

}  // namespace fortlift::fast
