// Kernels with the structure of those that were measured on hardware.
#pragma once

#include <aie_api/aie.hpp>

// c += a * b, on matrices that are stored as tiles of the instruction's shape. A block of tiles of c stays in the
// accumulators for all of k. `rows`, `depth` and `columns` count tiles.
template <typename Product, int block_rows, int block_columns, int rows, int depth, int columns, typename In,
          typename Out>
inline void multiply(const In* __restrict a, const In* __restrict b, Out* __restrict c) {
  constexpr int tiles = block_rows * block_columns;
  for (int i = 0; i < rows; i += block_rows) {
#pragma GCC unroll 1
    for (int j = 0; j < columns; j += block_columns) {
      const auto place = [&](int n) {
        return c + ((i + n / block_columns) * columns + j + n % block_columns) * Product::size_C;
      };
      Product sums[tiles];
#pragma unroll
      for (int n = 0; n < tiles; ++n) sums[n] = Product(aie::load_v<Product::size_C>(place(n)));
#pragma GCC unroll 1
      for (int k = 0; k < depth; ++k) {
        aie::vector<In, Product::size_A> left[block_rows];
        aie::vector<In, Product::size_B> right[block_columns];
#pragma unroll
        for (int n = 0; n < block_rows; ++n) {
          left[n] = aie::load_v<Product::size_A>(a + ((i + n) * depth + k) * Product::size_A);
        }
#pragma unroll
        for (int n = 0; n < block_columns; ++n) {
          right[n] = aie::load_v<Product::size_B>(b + (k * columns + j + n) * Product::size_B);
        }
#pragma unroll
        for (int n = 0; n < tiles; ++n) sums[n].mac(left[n / block_columns], right[n % block_columns]);
      }
#pragma unroll
      for (int n = 0; n < tiles; ++n) aie::store_v(place(n), sums[n].template to_vector<Out>());
    }
  }
}

template <int m, int k, int n>
inline void matmul(const bfloat16* a, const bfloat16* b, float* c) {
  multiply<aie::mmul<4, 8, 4, bfloat16, bfloat16>, 4, 4, m / 4, k / 8, n / 4>(a, b, c);
}

template <int m, int k, int n>
inline void matmul(const int8* a, const int8* b, int32* c) {
  multiply<aie::mmul<4, 8, 8, int8, int8>, 4, 2, m / 4, k / 8, n / 8>(a, b, c);
}

template <int count, typename T>
inline void clear(T* c) {
  constexpr int lanes = 64 / sizeof(T);
  const auto zeros = aie::zeros<T, lanes>();
  for (int i = 0; i < count; i += lanes) aie::store_v(c + i, zeros);
}

inline void copy_object(const int32* __restrict from, int32* __restrict to) {
#pragma clang loop min_iteration_count(64)
  for (int i = 0; i < 1024; i += 16) aie::store_v(to + i, aie::load_v<16>(from + i));
}

template <typename T>
inline void scale_scalar(const T* x, T* y, T factor, int count) {
  for (int i = 0; i < count; ++i) y[i] = factor * x[i];
}

template <typename T, int lanes = 64 / sizeof(T)>
inline void scale_vector(const T* x, T* y, T factor, int count) {
  for (const T* end = x + count; x < end; x += lanes, y += lanes) {
    aie::store_v(y, aie::mul(aie::load_v<lanes>(x), factor).template to_vector<T>());
  }
}

template <typename T, int lanes = 64 / sizeof(T)>
inline void scale_pipelined(const T* __restrict x, T* __restrict y, T factor, int count) {
#pragma clang loop min_iteration_count(16)
  for (const T* end = x + count; x < end; x += lanes, y += lanes) {
    aie::store_v(y, aie::mul(aie::load_v<lanes>(x), factor).template to_vector<T>());
  }
}
