// What every core does around its kernel: it counts its tiles, and passes packets between its streams and scratch.
//
// The design calls `take` for each packet that arrives, and then `give` for each packet that `take` says is due.
#pragma once

#include <aie_api/aie.hpp>

#include "fortlift_chip.h"

namespace fortlift::core {

using chip::most_axes;
constexpr int vector_words = chip::vector_bytes / chip::word_bytes;

// No core reads them until its first packet has come, which is after the host has written them.
using Parameters = chip::PipelineParameters;

// The iterations of one step. The parallel axes come first, from the lanes outward, and then the serial axes.
struct Tile {
  int32_t origin[most_axes], size[most_axes];
  bool first_step, first_chunk, last_chunk;
};

struct Buffers {
  const int32_t *scalars, *in;
  int32_t *out, *scratch;
};

// A packet's place in scratch.
struct Held {
  uint16_t offset, bytes;
};

struct Kernel {
  void (*run)(const Tile&, const Buffers&);
  int parallel_axes, axes;
  uint16_t tile[most_axes];
  int in_per_tile, in_per_step;
  int out_per_step, out_per_tile, out_per_launch;
  const Held* held;  // for each packet in, and then each packet out
};

// Starts as zeros, and each launch leaves the counters at zero again.
struct State {
  int32_t due;  // packets to give; the design reads this word
  int32_t packet, chunk, round;
  bool working;
  Tile tile;
};

void take(const Kernel* kernels, const int32_t* parameters, int32_t* state, const int32_t* in, int32_t* scratch);
void give(const Kernel* kernels, const int32_t* parameters, int32_t* state, const int32_t* in, int32_t* scratch,
          int32_t* out, int number);

template <typename T>
inline T* at(const int32_t* buffer, int byte) {
  return reinterpret_cast<T*>(reinterpret_cast<char*>(const_cast<int32_t*>(buffer)) + byte);
}

inline aie::mask<vector_words> lanes_below(int count) {
  constexpr uint32_t every_lane = ~0u >> (32 - vector_words);
  return aie::mask<vector_words>::from_uint32(count <= 0 ? 0 : count < vector_words ? (1u << count) - 1 : every_lane);
}

inline bool any(const aie::mask<vector_words>& lanes) { return !lanes.empty(); }

// The compiler pipelines a loop only if it is promised a few iterations. Lanes past a tile's end are never stored.
inline int at_least(int least, int size) { return size < least ? least : size; }

// Where a row is not whole vectors, its last vector moves back and works out a few results again.
inline int at_most(int most, int place) { return place > most ? most : place; }

// DMA is slow across memory, so a window whose lanes lie across it travels in long runs. Its 16 x 16 blocks are then
// transposed where they lie, and `across` finds the vector for the lanes from `lane` on, at `index` in the run.
void transpose_blocks(const void* window, int rows, int pitch);

inline int across(int lane, int index, int pitch) {
  return (lane + (index & (vector_words - 1))) * pitch + (index & -vector_words);
}

// How much of one dimension of a window a tile uses. A mirrored dimension is filled from its end.
struct Part {
  int used = 1, size = 1;
  bool mirrored = false;
};

inline Part forwards(int used, int size) { return {used, size, false}; }
inline Part backwards(int used, int size) { return {used, size, true}; }

void close_gaps(int32_t* window, Part outer, Part middle, Part inner);

// Moves an edge's results together. DMA can then write exactly those, and send the rest of the packet to scratch.
template <typename T>
inline void make_dense(T* window, Part outer, Part middle, Part inner) {
  // Each row of narrow elements still begins on a word.
  const auto words = [](int elements) { return int((elements * sizeof(T) + chip::word_bytes - 1) / chip::word_bytes); };
  if (middle.used < middle.size || inner.used < inner.size || (outer.used < outer.size && outer.mirrored)) {
    close_gaps(reinterpret_cast<int32_t*>(window), outer, middle,
               {words(inner.used), words(inner.size), inner.mirrored});
  }
}

template <typename T>
inline void make_dense(T* window, Part outer, Part inner) {
  make_dense(window, outer, {}, inner);
}

template <typename T>
inline void make_dense(T* window, Part inner) {
  if (inner.mirrored) make_dense(window, {}, {}, inner);
}

}  // namespace fortlift::core
