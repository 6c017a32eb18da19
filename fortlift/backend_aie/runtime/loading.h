// Giving the cores another design's code within a launch, where a new context would take seven times as long.
// docs/hardware.md says which of MLIR-AIE's tests show each step.
#pragma once

#include <xrt/xrt_bo.h>

#include <cstdint>
#include <vector>

#include "fortlift_aie.h"

namespace fortlift::aie {

// Whether both are designs for chains, and AMD's tools gave them the same switches and memory tiles.
bool differ_only_in_cores(const Design& first, const Design& second);

// The instructions, after others that end whichever such design is running and load this one.
std::vector<std::uint32_t> after_loading(const Design& design, const std::vector<std::uint32_t>& instructions,
                                         xrt::bo staging);

}  // namespace fortlift::aie
