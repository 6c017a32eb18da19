// A tile of c is 64 x 64, and a panel 64 x 32. Both panels come as slabs of eight along k, each of 16 blocks.
constexpr int side = 64, slabs = 4, block = 32, slab = side * 8, piece = slabs * slab;

static inline void cut_panel(const float* __restrict from, bfloat16* __restrict high, bfloat16* __restrict middle,
                             bfloat16* __restrict low) {
#pragma clang loop min_iteration_count(piece / lanes)
  for (unsigned n = piece / lanes; n > 0; --n, from += lanes, high += lanes, middle += lanes, low += lanes) {
    const Pieces pieces = cut(aie::load_v<lanes>(from));
    aie::store_v(high, pieces.high);
    aie::store_v(middle, pieces.middle);
    aie::store_v(low, pieces.low);
  }
}

using Product = aie::mmul<4, 8, 4, bfloat16, bfloat16>;

// Adds so many pieces of a times as many of b to 2 x 4 blocks.
template <int count>
[[gnu::always_inline]] static inline void add_pieces(const bfloat16* a, const bfloat16* b, Product (&sums)[8]) {
#pragma clang loop min_iteration_count(count* slabs)
#pragma nounroll
  for (unsigned k = count * slabs; k > 0; --k, a += slab, b += slab) {
    aie::vector<bfloat16, block> left[2], right[4];
#pragma unroll
    for (int n = 0; n < 4; ++n) right[n] = aie::load_v<block>(b + n * block);
#pragma unroll
    for (int n = 0; n < 2; ++n) left[n] = aie::load_v<block>(a + n * block);
#pragma unroll
    for (int n = 0; n < 8; ++n) sums[n].mac(left[n / 4], right[n % 4]);
  }
}

extern "C" void gemm_clear(float* c) { clear<side * side>(c); }

// The pieces of a lie smallest first and those of b largest first, so that products of one size are neighbours.
extern "C" void gemm_cut(const float* __restrict a, const float* __restrict b, bfloat16* __restrict pieces) {
  truncate_pieces();
  cut_panel(a, pieces + 2 * piece, pieces + piece, pieces);
  cut_panel(b, pieces + 3 * piece, pieces + 4 * piece, pieces + 5 * piece);
}

// It takes eight of the nine products of pieces, from the smallest.
extern "C" void gemm(const bfloat16* __restrict pieces, float* __restrict c) {
  constexpr int blocks = side / 4;
  for (int i = 0; i < blocks; i += 2) {
#pragma nounroll
    for (int j = 0; j < blocks; j += 4) {
      const bfloat16 *a = pieces + i * block, *b = pieces + 3 * piece + j * block;
      Product sums[8];
      add_pieces<2>(a, b + piece, sums);
      add_pieces<3>(a, b, sums);
      add_pieces<2>(a + piece, b, sums);
      add_pieces<1>(a + 2 * piece, b, sums);
      const auto place = [&](int n) { return c + ((i + n / 4) * blocks + j + n % 4) * lanes; };
      Floats totals[8];
#pragma unroll
      for (int n = 0; n < 8; ++n) totals[n] = aie::add(aie::load_v<lanes>(place(n)), sums[n].to_vector<float>());
#pragma unroll
      for (int n = 0; n < 8; ++n) aie::store_v(place(n), totals[n]);
    }
  }
}
