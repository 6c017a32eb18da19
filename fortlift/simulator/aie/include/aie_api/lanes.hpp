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

template <uint32_t word>
static constexpr Chunk stored_constant = Chunk{} + word;

// A constant that is read from memory. GCC would build one that it can see in three instructions, at every use.
template <uint32_t word>
AIE_SIM_FUNCTION Chunk all() {
  const Chunk* place = &stored_constant<word>;
  asm("" : "+r"(place));
  return *place;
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

AIE_SIM_FUNCTION Chunk lane_numbers() {
  constexpr uint32_t numbers[] = {0, 1, 2, 3, 4, 5, 6, 7};
  return read_lanes<chunk_lanes>(numbers).chunk;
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

// Whether some bit is set in both.
AIE_SIM_FUNCTION bool share_bits(Chunk a, Chunk b) {
#ifdef __AVX2__
  typedef long long Longs __attribute__((vector_size(32)));
  return !__builtin_ia32_ptestz256(Longs(a), Longs(b));
#else
  return Pairs(a & b)[0] | Pairs(a & b)[1];
#endif
}

// Lane i of the result is lane first + i of the two vectors side by side. Whole chunks are read and then turned, since
// a read across two that have just been written would stall the host.
template <unsigned N>
AIE_SIM_FUNCTION Lanes<N> window(const Lanes<N>& a, const Lanes<N>& b, unsigned first) {
  constexpr unsigned chunks = N / chunk_lanes;
  if (first >= N) return b;
  const Chunk source = lane_numbers() + first % chunk_lanes, is_from_next = Chunk(Signed(source) >= int(chunk_lanes));
  Chunk turned[chunks + 1], joined[chunks];
#pragma GCC unroll 8
  for (unsigned i = 0; i <= chunks; ++i) {
    const unsigned number = first / chunk_lanes + i;
    turned[i] = __builtin_shuffle(reinterpret_cast<const Chunk*>(number < chunks ? &a : &b)[number % chunks], source);
    if (i > 0) joined[i - 1] = blend(turned[i - 1], turned[i], is_from_next);
  }
  return read_lanes<N>(joined);
}

}  // namespace aie_sim
