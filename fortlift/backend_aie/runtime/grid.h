// A graph's tiles in this run, and how they are dealt to the feeds.
#pragma once

#include <algorithm>

#include "route.h"

namespace fortlift::aie {

inline Index divide_up(Index count, Index size) { return (count + size - 1) / size; }
inline Index pipelines(const Design& design) { return design.cores.size() / design.stages; }

// Tiles are numbered over the parallel dimensions and chunks over the serial ones, each with the first fastest.
class Grid {
 public:
  Grid(const Call& call, const Graph& graph) : graph_(graph) {
    for (size_t d = 0; d < graph.dimensions.size(); ++d) {
      extents_[d] = call.extent(nth(graph.dimensions, d).axis);
      counts_[d] = divide_up(extents_[d], nth(graph.dimensions, d).tile);
      (static_cast<int>(d) < graph.parallel ? tiles : chunks) *= counts_[d];
    }
    // A serial loop with no iterations still has a step, for what comes before and after it.
    is_idle_ = chunks == 0;
    chunks = std::max(chunks, 1.0);
  }

  double tiles = 1, chunks = 1;

  Index extent(int dimension) const { return extents_[dimension]; }
  bool is_idle() const { return is_idle_; }

  Tile tile(Index number, Index chunk) const {
    Tile tile;
    for (int d = 0; d < static_cast<int>(graph_.dimensions.size()) && (d < graph_.parallel || !is_idle_); ++d) {
      Index& rest = d < graph_.parallel ? number : chunk;
      const Index size = nth(graph_.dimensions, d).tile;
      tile.origin[d] = rest % counts_[d] * size;
      tile.size[d] = std::min(size, extents_[d] - tile.origin[d]);
      rest /= counts_[d];
    }
    return tile;
  }

 private:
  const Graph& graph_;
  std::array<Index, chip::most_axes> extents_{}, counts_{};
  bool is_idle_;
};

// The tiles of one feed in one launch. In each round its pipelines take neighbouring tiles, `stride` on from the last.
struct Share {
  const Feed* feed;
  const Core* cores;
  Index first, stride, end;

  Index rounds() const { return divide_up(end - first, stride); }
};

// A feed with no tile has no share.
std::vector<Share> deal(const Graph& graph, Index first, Index end);

}  // namespace fortlift::aie
