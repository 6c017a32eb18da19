// Chooses a pass's tiles, with the real extents.
#pragma once

#include "chain/cover.h"
#include "chain/storage.h"

namespace fortlift::aie::chain {

struct Tiling {
  int axis;  // along which a column's cores share a tile
  Triple size;
  Blocking blocking;
  double cycles;  // an estimate for the pass
};

// Neighbours along Z come first, so that each column gets the same mix of edges and middles.
Boxes tiles_of(const Box& span, const Tiling& tiling);

// The fastest that is smaller in some way than each of those, and of which samples fit a core's scratch.
std::optional<Tiling> best_tiling(const Pass& pass, Index scratch_words, std::vector<Tiling> too_large);

}  // namespace fortlift::aie::chain
