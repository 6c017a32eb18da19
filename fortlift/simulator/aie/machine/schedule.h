// How long Peano's schedule of a basic block would be. docs/simulator.md gives the rules and their sources.
#pragma once

#include "instruction_graph.h"

namespace fortlift::simulator::timing {

constexpr int kBranchCycles = 6;  // with its delay slots

// `scalar_work` is the block's other uses of the scalar slot.
int straight_cycles(const Graph& graph, int scalar_work, bool branches);

struct Interval {
  int cycles;  // from one iteration to the next
  const char* limit;
  int length;  // of one iteration alone
  int vector, move, load, store, scalar, spills;
};

// Of a loop of one block, which the compiler knows to run at least `least_trips` times.
Interval loop_interval(const Graph& graph, int scalar_work, int least_trips);

}  // namespace fortlift::simulator::timing
