// The NPU, through XRT.
#pragma once

#include <xrt/xrt_bo.h>

#include <vector>

#include "fortlift_aie.h"

namespace fortlift::aie::npu {

constexpr size_t most_buffers = 5;  // that the firmware can translate in one launch

// Memory that both the host and the shims can reach. Throws if there is none.
xrt::bo make_buffer(Index bytes);

// Loads the design unless it is loaded, runs the instructions, and waits for their end.
void run(const Design& design, const std::vector<std::uint32_t>& instructions, const std::vector<xrt::bo>& buffers,
         Usage& usage);

}  // namespace fortlift::aie::npu
