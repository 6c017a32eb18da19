// Runs a matrix product on the whole array. A column of cores shares a panel of the left operand, and a row one of the
// right. In each round every core takes a tile of the result through all of k.
//
// The graph's dimensions are i, j and k. Its two packets for each step are the panels.
#pragma once

#include "launch/call.h"
#include "fortlift_aie.h"

namespace fortlift::aie::product {

// Returns false if even one round might take too long for a launch.
bool fits_in_launches(const Call& call, const Graph& graph);

void run_graph(const Call& call, const Graph& graph, Usage& usage);

}  // namespace fortlift::aie::product
