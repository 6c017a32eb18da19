// Estimates of modelled cycles, by which the runtime chooses passes and tiles.
#pragma once

#include "chain/tile.h"

namespace fortlift::aie::chain {

// What each would take if it were all that there is to do.
struct CycleParts {
  double arithmetic = 0, rows = 0;  // of the cores; the second is starting rows, and passing packets on
  double memory = 0, tasks = 0;
};

struct TileCycles {
  double usual, slowest;  // while every column works on such a tile; the second whatever the data
  CycleParts parts;
};

// Of all the tiles of a pass, for the report.
struct PassEffort {
  double estimate = 0;  // of its cycles
  CycleParts cycles;
  std::vector<Index> loaded;  // elements of each field

  void add(const TileWork& work, const CycleParts& parts);
};

TileCycles estimate(const Pass& pass, const TileWork& work, Index slices);

// If all cores shared it evenly, and did nothing else.
double arithmetic_cycles(const Stage& stage);

// For a stage that runs by itself, without its launch.
double cycles_alone(const Stage& stage, const std::vector<Field>& fields);

}  // namespace fortlift::aie::chain
