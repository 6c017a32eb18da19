#include "fortlift_core.h"

#include "fortlift_unaligned.h"

namespace fortlift::core {
namespace {

// Both addresses are aligned, and there is at least a vector of words.
void copy(const int32_t* __restrict from, int32_t* __restrict to, int words) {
  const auto move = [&](int i) { aie::store_v(to + i, aie::load_v<vector_words>(from + i)); };
  if (words >= 4 * vector_words) {
#pragma clang loop min_iteration_count(4)
    for (int i = 0; i + vector_words <= words; i += vector_words) move(i);
  } else {
    for (int i = 0; i + vector_words <= words; i += vector_words) move(i);
  }
  if (words % vector_words) {
    const int last = words - vector_words;
    unaligned::store(to + last, unaligned::load(from + last));
  }
}

// Tiles and chunks are numbered with the first axis fastest.
void locate(Tile& tile, const Kernel& kernel, const Parameters& launch, int first_axis, int end_axis, unsigned number) {
  bool is_empty = false;
  for (int axis = first_axis; axis < end_axis; ++axis) {
    const unsigned extent = launch.extent[axis], size = kernel.tile[axis];
    unsigned place = number;
    if (axis + 1 < end_axis && extent > 0) {
      const unsigned count = (extent + size - 1) / size;
      number /= count;
      place -= number * count;
    }
    const unsigned left = extent - place * size;
    tile.origin[axis] = place * size;
    tile.size[axis] = left < size ? left : size;
    is_empty |= extent == 0;
  }
  if (is_empty) tile.size[first_axis] = 0;
}

}  // namespace

void take(const Kernel* kernels, const int32_t* parameters, int32_t* words, const int32_t* in, int32_t* scratch) {
  const Parameters& launch = *at<const Parameters>(parameters, 0);
  const Kernel& kernel = kernels[launch.kernel];
  State& state = *at<State>(words, 0);
  const int number = launch.first_tile + state.round * launch.tile_stride;
  state.working = number < launch.end_tile;
  state.due = 0;
  if (state.packet + 1 < kernel.in_per_tile + kernel.in_per_step) {
    const Held held = kernel.held[state.packet++];
    if (state.working) copy(in, at<int32_t>(scratch, held.offset), held.bytes / chip::word_bytes);
    return;
  }

  Tile& tile = state.tile;
  tile.first_chunk = state.chunk == 0;
  tile.first_step = tile.first_chunk && state.round == 0;
  tile.last_chunk = state.chunk + 1 == launch.chunks;
  if (state.working) {
    if (tile.first_chunk) locate(tile, kernel, launch, 0, kernel.parallel_axes, number);
    locate(tile, kernel, launch, kernel.parallel_axes, kernel.axes, state.chunk);
    if (kernel.out_per_step == 0) kernel.run(tile, {launch.scalars, in, nullptr, scratch});
  }

  state.due = kernel.out_per_step;
  state.packet = kernel.in_per_tile;
  ++state.chunk;
  if (tile.last_chunk) {
    state.due += kernel.out_per_tile;
    state.packet = state.chunk = 0;
    if (++state.round == launch.rounds) {
      state.due += kernel.out_per_launch;
      state.round = 0;
    }
  }
}

void give(const Kernel* kernels, const int32_t* parameters, int32_t* words, const int32_t* in, int32_t* scratch,
          int32_t* out, int number) {
  const Parameters& launch = *at<const Parameters>(parameters, 0);
  const Kernel& kernel = kernels[launch.kernel];
  const State& state = *at<State>(words, 0);
  const bool ends_launch = number >= kernel.out_per_step + kernel.out_per_tile;
  if (!(ends_launch ? launch.first_tile < launch.end_tile : state.working)) return;
  if (number == 0 && kernel.out_per_step > 0) {
    kernel.run(state.tile, {launch.scalars, in, out, scratch});
  } else {
    const Held held = kernel.held[kernel.in_per_tile + kernel.in_per_step + number];
    copy(at<int32_t>(scratch, held.offset), out, held.bytes / chip::word_bytes);
  }
}

// Zipping each row with the one eight further on, four times over, transposes a block.
void transpose_blocks(const void* window, int rows, int pitch) {
  for (int row = 0; row < rows; row += vector_words) {
    for (int column = 0; column < pitch; column += vector_words) {
      int32_t* block = at<int32_t>(static_cast<const int32_t*>(window), 0) + row * pitch + column;
      aie::vector<int32, vector_words> now[vector_words], next[vector_words];
#pragma unroll
      for (int k = 0; k < vector_words; ++k) now[k] = aie::load_v<vector_words>(block + k * pitch);
#pragma unroll
      for (int pass = 0; pass < 4; ++pass) {
#pragma unroll
        for (int k = 0; k < vector_words / 2; ++k) {
          const auto [front, back] = aie::interleave_zip(now[k], now[k + vector_words / 2], 1);
          next[2 * k] = front;
          next[2 * k + 1] = back;
        }
#pragma unroll
        for (int k = 0; k < vector_words; ++k) now[k] = next[k];
      }
#pragma unroll
      for (int k = 0; k < vector_words; ++k) aie::store_v(block + k * pitch, now[k]);
    }
  }
}

void close_gaps(int32_t* window, Part outer, Part middle, Part inner) {
  const auto first = [](Part part) { return part.mirrored ? part.size - part.used : 0; };
  int32_t* to = window;
  for (int k = first(outer); k < first(outer) + outer.used; ++k) {
    for (int j = first(middle); j < first(middle) + middle.used; ++j) {
      const int32_t* from = window + (k * middle.size + j) * inner.size + first(inner);
      if (inner.size < vector_words) {  // a whole vector would reach into other rows, or past the window
        for (int i = 0; i < inner.used; ++i) *to++ = from[i];
        continue;
      }
      // The last load stays within the row, and comes first, since the stores may overwrite its source.
      // A store of a short row runs on, but never into the next row's source.
      const int last = inner.used - vector_words, back = last < 0 && inner.mirrored ? -last : 0;
      const auto tail = unaligned::load(from + (last < 0 ? -back : last));
      for (int i = 0; i < last; i += vector_words) unaligned::store(to + i, unaligned::load(from + i));
      unaligned::store(to + (last < 0 ? 0 : last), aie::shuffle_down_rotate(tail, back));
      to += inner.used;
    }
  }
}

}  // namespace fortlift::core
