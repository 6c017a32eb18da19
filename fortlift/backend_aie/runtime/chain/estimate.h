// Estimates of modelled cycles, by which the runtime chooses passes and tiles.
#pragma once

#include "chain/tile.h"

namespace fortlift::aie::chain {

struct TileCycles {
  double usual, slowest;  // while every column works on such a tile; the second whatever the data
};

TileCycles estimate(const Pass& pass, const TileWork& work, Index slices);

// For a stage that runs by itself, without its launch.
double cycles_alone(const Stage& stage, const std::vector<Field>& fields);

}  // namespace fortlift::aie::chain
