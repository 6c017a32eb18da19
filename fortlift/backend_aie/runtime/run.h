// Runs a loop on the designs that were planned for it alone.
#pragma once

#include "fortlift_aie.h"
#include "launch/call.h"

namespace fortlift::aie {

// Its guards have passed.
void run_alone(const Loop& loop, Call& call, Usage& usage);

}  // namespace fortlift::aie
