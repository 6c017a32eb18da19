// How the stand-in holds lanes on the host. Every element takes 32 bits, whatever its type, and a vector is a tree of
// host registers: GCC makes poor code of vector types that are wider than those.
#pragma once

#include "operations.hpp"

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the simulator needs a little-endian host, as the device is");

namespace aie_sim {

#ifdef __AVX2__
constexpr unsigned chunk_lanes = 8;
#else
constexpr unsigned chunk_lanes = 4;
#endif

// One host register, and other views of its bits.
typedef uint32_t Chunk __attribute__((vector_size(4 * chunk_lanes)));
typedef int32_t Signed __attribute__((vector_size(4 * chunk_lanes)));
typedef float Floats __attribute__((vector_size(4 * chunk_lanes)));
typedef uint64_t Pairs __attribute__((vector_size(4 * chunk_lanes)));
typedef int64_t SignedPairs __attribute__((vector_size(4 * chunk_lanes)));

template <unsigned N>
struct Lanes {
  static_assert(N > chunk_lanes && N <= 64 && (N & (N - 1)) == 0, "the stand-in has vectors of 8, 16, 32 or 64 lanes");
  Lanes<N / 2> low, high;
};

template <>
struct Lanes<chunk_lanes> {
  Chunk chunk;
};

// Applies a function of chunks to whole vectors. Each of the others is a vector too.
template <auto F, unsigned N, typename... Others>
AIE_SIM_FUNCTION Lanes<N> each(const Lanes<N>& a, const Others&... others) {
  if constexpr (N == chunk_lanes) {
    return {F(a.chunk, others.chunk...)};
  } else {
    return {each<F>(a.low, others.low...), each<F>(a.high, others.high...)};
  }
}

// The same for a function whose first argument is a number.
template <auto F, unsigned N, typename... Others>
AIE_SIM_FUNCTION Lanes<N> each_by(int count, const Lanes<N>& a, const Others&... others) {
  if constexpr (N == chunk_lanes) {
    return {F(count, a.chunk, others.chunk...)};
  } else {
    return {each_by<F>(count, a.low, others.low...), each_by<F>(count, a.high, others.high...)};
  }
}

template <unsigned N>
AIE_SIM_FUNCTION Lanes<N> filled(uint32_t word) {
  if constexpr (N == chunk_lanes) {
    return {Chunk{} + word};
  } else {
    return {filled<N / 2>(word), filled<N / 2>(word)};
  }
}

template <unsigned N>
AIE_SIM_FUNCTION Lanes<N> read_lanes(const void* words) {
  if constexpr (N == chunk_lanes) {
    Chunk chunk;
    __builtin_memcpy(&chunk, words, sizeof chunk);
    return {chunk};
  } else {
    return {read_lanes<N / 2>(words), read_lanes<N / 2>(static_cast<const char*>(words) + 2 * N)};
  }
}

template <unsigned N>
AIE_SIM_FUNCTION void write_lanes(void* words, const Lanes<N>& a) {
  if constexpr (N == chunk_lanes) {
    const Chunk chunk = a.chunk;
    __builtin_memcpy(words, &chunk, sizeof chunk);
  } else {
    write_lanes(words, a.low);
    write_lanes(static_cast<char*>(words) + 2 * N, a.high);
  }
}

template <unsigned N>
AIE_SIM_FUNCTION uint32_t lane(const Lanes<N>& a, unsigned i) {
  if constexpr (N == chunk_lanes) {
    return a.chunk[i % N];
  } else {
    return i & N / 2 ? lane(a.high, i) : lane(a.low, i);
  }
}

template <unsigned N>
AIE_SIM_FUNCTION void set_lane(Lanes<N>& a, unsigned i, uint32_t word) {
  if constexpr (N == chunk_lanes) {
    a.chunk[i % N] = word;
  } else {
    set_lane(i & N / 2 ? a.high : a.low, i, word);
  }
}

AIE_SIM_FUNCTION Chunk both(Chunk a, Chunk b) { return a & b; }
AIE_SIM_FUNCTION Chunk either(Chunk a, Chunk b) { return a | b; }
AIE_SIM_FUNCTION Chunk differ(Chunk a, Chunk b) { return a ^ b; }
AIE_SIM_FUNCTION Chunk inverted(Chunk a) { return ~a; }

// A lane of a mask is all ones or all zeros.
AIE_SIM_FUNCTION Chunk blend(Chunk no, Chunk yes, Chunk mask) { return Signed(mask) < 0 ? yes : no; }

template <unsigned N>
AIE_SIM_FUNCTION bool any_set(const Lanes<N>& mask) {
  if constexpr (N > chunk_lanes) {
    return any_set(each<either>(mask.low, mask.high));
  } else {
#if defined(__AVX2__)
    return __builtin_ia32_movmskps256(Floats(mask.chunk));
#elif defined(__SSE2__)
    return __builtin_ia32_movmskps(Floats(mask.chunk));
#else
    return Pairs(mask.chunk)[0] | Pairs(mask.chunk)[1];
#endif
  }
}

// Lane i of the result is lane first + i of the two vectors side by side.
template <unsigned N>
AIE_SIM_ROUTINE Lanes<N> window(const Lanes<N>& a, const Lanes<N>& b, unsigned first) {
  uint32_t words[2 * N];
  write_lanes(words, a);
  write_lanes(words + N, b);
  return read_lanes<N>(words + (first < N ? first : N));
}

}  // namespace aie_sim
