// The NPU, through XRT.
#pragma once

#include <xrt/xrt_bo.h>

#include <vector>

#include "fortlift_aie.h"

namespace fortlift::aie::npu {

#ifdef FORTLIFT_SIMULATOR
constexpr bool is_simulated = true;
#else
constexpr bool is_simulated = false;
#endif

// Memory that both the host and the shims can reach. If there is none, it throws the reason and the remedy.
xrt::bo make_buffer(Index bytes);

// Makes the host's and the device's views of those bytes agree. The runtime syncs in no other way.
void sync(xrt::bo& buffer, xclBOSyncDirection direction, Index bytes, Index offset);

// Null before the first launch.
const Design* loaded_design();

// The modelled cycles that it takes to run `next` after `before`, which may be null.
double change_cycles(const Design* before, const Design& next);

// Loads the design unless it is loaded, runs the instructions, and waits for their end. The first buffer is for
// staging.
void run(const Design& design, const std::vector<std::uint32_t>& instructions, const std::vector<xrt::bo>& buffers,
         Usage& usage);

}  // namespace fortlift::aie::npu
