// Runs one graph: deals its tiles to the cores, and makes and runs as many launches as they need.
#pragma once

#include "launch/call.h"
#include "fortlift_aie.h"

namespace fortlift::aie {

// Returns false if even one round of tiles would take too long for a launch.
bool fits_in_launches(const Call& call, const Graph& graph);

void run_graph(const Call& call, const Graph& graph, Usage& usage);

}  // namespace fortlift::aie
