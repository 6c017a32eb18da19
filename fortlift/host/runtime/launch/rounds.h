// The order in which a loop's graphs run: in turn, with some of them repeated.
#pragma once

#include <functional>

#include "launch/call.h"

namespace fortlift {

// Calls `run` with the number of each of that many graphs, as often as it must run. The temporaries must exist.
void for_each_run(const Call& call, int graphs, const std::function<void(int)>& run);

}  // namespace fortlift
