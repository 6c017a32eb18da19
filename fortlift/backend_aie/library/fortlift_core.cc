#include "fortlift_core.h"

namespace fortlift::core {
namespace {

// Both addresses are aligned, and there is at least a vector of words.
void copy(const int32_t* __restrict from, int32_t* __restrict to, int words) {
  for (int i = 0; i + vector_words <= words; i += vector_words) {
    aie::store_v(to + i, aie::load_v<vector_words>(from + i));
  }
  if (words % vector_words) {
    const int last = words - vector_words;
    aie::store_unaligned_v(to + last, aie::load_unaligned_v<vector_words>(from + last));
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
    if (state.working) copy(in, scratch + held.offset, held.words);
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
    copy(scratch + held.offset, out, held.words);
  }
}

void close_gaps(int32_t* window, Part outer, Part middle, Part inner) {
  const auto first = [](Part part) { return part.mirrored ? part.size - part.used : 0; };
  int32_t* to = window;
  for (int k = first(outer); k < first(outer) + outer.used; ++k) {
    for (int j = first(middle); j < first(middle) + middle.used; ++j) {
      const int32_t* from = window + (k * middle.size + j) * inner.size + first(inner);
      // A row's last store may run on, but never into the next row's source. Its last load must stay in the row.
      for (int i = 0; i < inner.used; i += vector_words) {
        const int over = inner.mirrored && i + vector_words > inner.used ? i + vector_words - inner.used : 0;
        const auto values = aie::load_unaligned_v<vector_words>(from + i - over);
        aie::store_unaligned_v(to + i, aie::shuffle_down_rotate(values, over));
      }
      to += inner.used;
    }
  }
}

}  // namespace fortlift::core
