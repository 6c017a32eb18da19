// Estimates of modelled cycles, by which the runtime chooses passes and tiles.
#pragma once

#include "chain/script.h"

namespace fortlift::aie::chain {

constexpr double packet_cycles = 150;  // for a core to take or give one, and to find its next command

double row_cycles(const Link& link, Index elements);
double move_cycles(const std::vector<Move>& moves);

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

// Of a tile in blocks of so many slices.
class Estimate {
 public:
  Estimate(const Pass& pass, const TileWork& work, Index slices);
  TileCycles cycles(Index slack) const;

 private:
  struct Traffic {
    double packets = 0, moves = 0, memory_cycles = 0, tasks = 0;
  };
  static Traffic traffic_of(const Pass& pass, const std::vector<Convoy>& convoys, Index slices, bool is_store);

  const Traffic in_, out_;
  const double blocks_;
  double usual_ = 0, arithmetic_ = 0, slowest_ = 0;  // of the kernels on the busiest core
};

// If all cores shared it evenly, and did nothing else.
double arithmetic_cycles(const Stage& stage);

// For a stage that runs by itself, without its launch.
double cycles_alone(const Stage& stage, const std::vector<Field>& fields);

}  // namespace fortlift::aie::chain
