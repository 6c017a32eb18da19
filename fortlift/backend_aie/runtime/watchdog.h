// How long a launch may be, and the most that a round of tiles takes.
#pragma once

#include "launch/call.h"
#include "fortlift_aie.h"

namespace fortlift::aie {

// The driver resets the NPU if a launch outlasts `tdr_timeout_ms` (amd/xdna-driver, aie2_ctx.c), and it may then need a
// reboot. The slowest clock is that of the driver's lowest power level (npu1_regs.c).
constexpr double watchdog_seconds = 2, slowest_hertz = 0.8e9;
// With the latencies of Peano's AIE2Schedule.td, which the model leaves out, the library's routines take about this
// much longer. That is an estimate, and not from Peano's own output.
constexpr double model_shortfall = 3;
constexpr double longest_launch_cycles = watchdog_seconds * slowest_hertz / model_shortfall;

// The most modelled cycles in which each of `workers` pipelines takes one tile through its chunks, whatever the data.
// `share` is the part of a whole tile that a core works on.
double slowest_round_cycles(const Call& call, const Graph& graph, double workers, double chunks, double share = 1);

}  // namespace fortlift::aie
