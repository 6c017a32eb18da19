// aie::mmul: products of small matrices, each held in one vector, row by row.
#pragma once

#include "accum.hpp"

struct accauto {};

namespace aie_sim {

AIE_SIM_FUNCTION Chunk power_bits(Chunk a) { return Chunk(power_of(a)); }

// Adds a product of matrices whose elements are bfloat16s, held as floats. An instruction takes eight steps of K.
template <unsigned M, unsigned K, unsigned N>
AIE_SIM_ROUTINE Lanes<M * N> add_float_product(const Lanes<M * N>& c, const Lanes<M * K>& a, const Lanes<K * N>& b) {
  static_assert(K == 8);
  constexpr unsigned chunks = M * N / chunk_lanes;
  float left[2][M * K], right[2][K * N];  // the elements, and their powers of two
  Chunk sums[chunks];
  write_lanes(left[0], a);
  write_lanes(left[1], each<power_bits>(a));
  write_lanes(right[0], b);
  write_lanes(right[1], each<power_bits>(b));
  write_lanes(sums, c);
#pragma GCC unroll 2
  for (unsigned i = 0; i < chunks; ++i) {
    const unsigned row = i * chunk_lanes / N, column = i * chunk_lanes % N;
    const auto product = [&](unsigned part, unsigned k) __attribute__((AIE_SIM_EXEMPT, always_inline)) {
      const float *x = left[part] + row * K + k, *y = right[part] + k * N + column;
#ifdef __AVX2__
      if constexpr (N == 4) {  // a chunk of the result is two rows
        typedef float Four __attribute__((vector_size(16), aligned(4), may_alias));
        return __builtin_ia32_blendps256(__builtin_ia32_vbroadcastss256(x), __builtin_ia32_vbroadcastss256(x + K),
                                         0xf0) *
               __builtin_ia32_vbroadcastf128_ps256(reinterpret_cast<const Four*>(y));
      }
#endif
      return *x * Floats(read_lanes<chunk_lanes>(y).chunk);
    };
    const auto term = [&](unsigned k)
                          __attribute__((AIE_SIM_EXEMPT, always_inline)) { return Term{product(0, k), product(1, k)}; };
    sums[i] = sum_of_terms(total_term(sums[i]), term(0), term(1), term(2), term(3), term(4), term(5), term(6), term(7));
  }
  return read_lanes<M * N>(sums);
}

template <unsigned piece>
AIE_SIM_FUNCTION Chunk piece_of(Chunk a) {
  const Pieces pieces(a);
  return piece == 0 ? pieces.high : piece == 1 ? pieces.middle : pieces.low;
}

// Like one float product, it takes nine products of pieces, from the smallest.
template <unsigned M, unsigned K, unsigned N>
AIE_SIM_ROUTINE Lanes<M * N> emulated_product(const Lanes<M * K>& a, const Lanes<K * N>& b) {
  const Lanes<M * K> left[] = {each<piece_of<0>>(a), each<piece_of<1>>(a), each<piece_of<2>>(a)};
  const Lanes<K * N> right[] = {each<piece_of<0>>(b), each<piece_of<1>>(b), each<piece_of<2>>(b)};
  static constexpr unsigned char order[][2] = {{2, 2}, {2, 1}, {1, 2}, {0, 2}, {1, 1}, {2, 0}, {1, 0}, {0, 1}, {0, 0}};
  Lanes<M * N> sum = {};
  for (const auto& [i, j] : order) sum = add_float_product<M, K, N>(sum, left[i], right[j]);
  return sum;
}

template <unsigned M, unsigned K, unsigned N>
AIE_SIM_FUNCTION Lanes<M * N> add_narrow_product(const Lanes<M * N>& c, const Lanes<M * K>& a, const Lanes<K * N>& b) {
  uint32_t left[M * K];
  Chunk right[K * N / chunk_lanes], sums[M * N / chunk_lanes];
  write_lanes(left, a);
  write_lanes(right, b);
  write_lanes(sums, c);
  constexpr unsigned row = N / chunk_lanes;
#pragma GCC unroll 4
  for (unsigned i = 0; i < M * row; ++i) {
#pragma GCC unroll 8
    for (unsigned k = 0; k < K; ++k) sums[i] += left[i / row * K + k] * right[k * row + i % row];
  }
  return read_lanes<M * N>(sums);
}

// The result is laid out as an accumulator of 64-bit lanes is.
template <unsigned M, unsigned K, unsigned N, Integer A, Integer B>
AIE_SIM_ROUTINE Lanes<2 * M * N> wide_matrix_product(const Lanes<M * K>& a, const Lanes<K * N>& b) {
  uint32_t left[M * K], right[K * N];
  int64_t sums[M * N] = {};
  write_lanes(left, a);
  write_lanes(right, b);
  for (unsigned i = 0; i < M * N; ++i) {
    int64_t& sum = sums[i / 2 + i % 2 * (M * N / 2)];
    for (unsigned k = 0; k < K; ++k) sum += int64_t{A(left[i / N * K + k])} * B(right[k * N + i % N]);
  }
  return read_lanes<2 * M * N>(sums);
}

// The dense shapes that aie2 has, less those with a vector of under eight lanes.
template <unsigned M, unsigned K, unsigned N, typename A, typename B>
constexpr bool has_shape() {
  if (OneOf<A, float> && OneOf<B, float>) return M == 4 && K == 8 && N == 4;
  if (OneOf<A, bfloat16> && OneOf<B, bfloat16>) return (M == 4 || M == 8) && K == 8 && (N == 4 || N == 8);
  if (sizeof(A) != sizeof(B) || Real<A> || Real<B>) return false;
  if (sizeof(A) == 1) return (M == 2 || M == 4 || M == 8) && K == 8 && N == 8;
  return sizeof(A) == 2 && K == 4 && ((M == 4 && (N == 4 || N == 8)) || (M == 2 && N == 8));
}

template <typename A>
auto natural_accumulator() {
  if constexpr (Real<A>)
    return accfloat{};
  else if constexpr (sizeof(A) == 1)
    return acc32{};
  else
    return acc64{};
}

}  // namespace aie_sim

namespace aie {

template <unsigned M_, unsigned K_, unsigned N_, aie_sim::Element A, aie_sim::Element B = A, typename Tag = accauto>
class mmul {
  using Natural = decltype(aie_sim::natural_accumulator<A>());
  static_assert(aie_sim::has_shape<M_, K_, N_, A, B>(), "the simulator has no mmul of this shape for these types");
  static_assert(aie_sim::OneOf<Tag, accauto, Natural>, "the simulator has no mmul with this accumulator");

 public:
  static constexpr unsigned M = M_, K = K_, N = N_;
  static constexpr unsigned size_A = M * K, size_B = K * N, size_C = M * N;
  using accum_type = accum<Natural, size_C>;

  // Starts from zero.
  AIE_SIM_FUNCTION mmul() : sum_() {}
  AIE_SIM_FUNCTION mmul(const accum_type& initial) : sum_(initial) {}

  template <typename T>
  AIE_SIM_FUNCTION mmul(const vector<T, size_C>& initial, [[maybe_unused]] int shift = 0) {
    if constexpr (aie_sim::Real<T>) {
      sum_.from_vector(initial);
    } else {
      sum_.from_vector(initial, shift);
    }
  }

  AIE_SIM_FUNCTION void mul(const vector<A, size_A>& a, const vector<B, size_B>& b) {
    sum_ = accum_type{};
    mac(a, b);
  }

  AIE_SIM_FUNCTION void mac(const vector<A, size_A>& a, const vector<B, size_B>& b) {
    using namespace aie_sim;
    Origin right = Access::origin(b);
    if constexpr (OneOf<A, bfloat16> && N == 8) right = issue<Work{Operation::shuffle, 2}, 4>(right);  // into two of 4
    const Origin origin = issue<work>(Access::origin(a), right, Access::origin(sum_));
    sum_ = Access::make<accum_type>(product_sum(Access::lanes(sum_), Access::lanes(a), Access::lanes(b)), origin);
  }

  AIE_SIM_FUNCTION accum_type to_accum() const { return sum_; }
  AIE_SIM_FUNCTION operator accum_type() const { return to_accum(); }

  template <typename T>
  AIE_SIM_FUNCTION vector<T, size_C> to_vector([[maybe_unused]] int shift = 0) const {
    if constexpr (aie_sim::Real<T>) {
      return sum_.template to_vector<T>();
    } else {
      return sum_.template to_vector<T>(shift);
    }
  }

 private:
  static constexpr bool is_emulated = aie_sim::OneOf<A, float>;
  static constexpr unsigned bits = size_C * (aie_sim::OneOf<Natural, acc64> ? 64 : 32);
  static constexpr aie_sim::Work work{is_emulated        ? aie_sim::Operation::float_matrices
                                      : aie_sim::Real<A> ? aie_sim::Operation::bfloat16_matrices
                                                         : aie_sim::Operation::integer_matrices,
                                      aie_sim::Real<A> ? size_C / 16 : (bits + 1023) / 1024, size_C * K};

  template <typename Sum>
  AIE_SIM_FUNCTION static Sum product_sum(const Sum& c, const aie_sim::Lanes<size_A>& a,
                                          const aie_sim::Lanes<size_B>& b) {
    using namespace aie_sim;
    if constexpr (is_emulated) {
      return each<float_sum>(c, emulated_product<M, K, N>(a, b));
    } else if constexpr (Real<A>) {
      return add_float_product<M, K, N>(c, each<from_bfloat16>(a), each<from_bfloat16>(b));
    } else if constexpr (sizeof(A) == 1) {
      return add_narrow_product<M, K, N>(c, a, b);
    } else {
      return each<wide_sum>(c, wide_matrix_product<M, K, N, A, B>(a, b));
    }
  }

  accum_type sum_;
};

template <typename T, unsigned N>
AIE_SIM_FUNCTION vector<T, N> transpose(const vector<T, N>& v, unsigned rows, unsigned columns) {
  using namespace aie_sim;
  const Origin origin = issue<Work{Operation::shuffle, registers<T, N>}, 't'>(Access::origin(v), 0, rows);
  uint32_t from[N], to[N];
  write_lanes(from, Access::lanes(v));
  for (unsigned i = 0; i < N; ++i) to[i] = from[(i % rows * columns + i / rows) % N];
  return Access::make<vector<T, N>>(read_lanes<N>(to), origin);
}

}  // namespace aie
