// How long a launch may be, and the most that a round of tiles takes.
#pragma once

#include "launch/call.h"
#include "fortlift_aie.h"

namespace fortlift::aie {

// The driver resets the NPU if a launch outlasts `tdr_timeout_ms` (amd/xdna-driver, aie2_ctx.c), and it may then need a
// reboot.
constexpr double longest_launch_cycles = chip::rates::longest_launch;

// The most modelled cycles in which each of `workers` pipelines takes one tile through its chunks, whatever the data.
// `share` is the part of a whole tile that a core works on.
double slowest_round_cycles(const Call& call, const Graph& graph, double workers, double chunks, double share = 1);

}  // namespace fortlift::aie
