// What the cores of one column compute, load and store for one tile of a pass.
//
// Tiles are independent: each works out again, from main memory, whatever it needs of its neighbours' iterations.
#pragma once

#include "chain/pass.h"

namespace fortlift::aie::chain {

constexpr int tile_cores = chip::core_rows;

// Boxes of one size that travel together, since a memory tile deals packets to all of its cores in turn.
struct Convoy {
  int field;
  std::array<Box, tile_cores> boxes;  // empty for a core that gets only filler

  const Box& any() const;
};

struct TileWork {
  // The cores share the tile along `axis`. `stored` has the boxes of each field that the pass stores.
  TileWork(const Pass& pass, const std::vector<Boxes>& stored, const Box& tile, int axis);

  Box tile;
  // For each core and stage. Only the first box of a stage that counts once adds to its reductions.
  std::array<std::vector<Boxes>, tile_cores> computed;
  std::array<std::vector<Box>, tile_cores> reduced;  // the core's share of those iterations
  std::vector<Boxes> read;                           // of each field in main memory
  std::vector<Convoy> loads, stores;

  bool has_results() const;  // to store, or to reduce
  bool counts(const Pass& pass, int core, int stage, size_t box) const {
    return !pass.stages[stage].counts_once() || (box == 0 && !reduced[core][stage].empty());
  }
};

}  // namespace fortlift::aie::chain
