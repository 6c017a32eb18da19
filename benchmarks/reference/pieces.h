// Products of floats from bfloat16 pieces. The API's own would cut both operands for each product, and sets the
// rounding mode, which keeps its loop from being pipelined.
#pragma once

#include <aie_api/aie.hpp>

constexpr int lanes = 16, vectors = 64;  // of a tile
using Floats = aie::vector<float, lanes>;
using Total = aie::accum<accfloat, lanes>;
using Piece = aie::vector<bfloat16, lanes>;

struct Pieces {
  Piece high, middle, low;
};

// Call this before a loop that cuts. Rounding towards zero keeps each difference exact on the chip's adder.
inline void truncate_pieces() { aie::set_rounding(aie::rounding_mode::symmetric_floor); }

inline Pieces cut(const Floats& x) {
  const Piece ones = aie::broadcast<bfloat16, lanes>(bfloat16(1.0f)), high = Total(x).to_vector<bfloat16>();
  const Total rest = aie::msc(Total(x), high, ones);
  const Piece middle = rest.to_vector<bfloat16>();
  return {high, middle, aie::msc(rest, middle, ones).to_vector<bfloat16>()};
}

// The six largest products of pieces, two to an instruction.
inline Total times(const Pieces& a, const Pieces& b) {
  const auto upper = aie::concat(a.high, a.middle);
  Total sum = mul_elem_16_2(aie::concat(a.low, a.high), aie::concat(b.high, b.low));
  sum = mac_elem_16_2(upper, aie::concat(b.middle, b.middle), sum);
  return mac_elem_16_2(upper, aie::concat(b.high, b.high), sum);
}
