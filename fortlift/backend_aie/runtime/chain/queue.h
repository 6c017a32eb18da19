// The program's queue. Loops whose results stay on the device wait there, so that neighbours in time can run as one
// pass.
#pragma once

#include <mutex>

#include "fortlift_aie.h"
#include "launch/call.h"

namespace fortlift::aie::chain {

// Held around all that uses the queue or the NPU, since any thread may need deferred work done.
std::recursive_mutex& device_mutex();

// Says whether it has taken the run, whose guards have passed. If not, and it need not have, all arrays are up to date
// and in their places.
bool defer(const Loop& loop, const Call& call, const Usage& usage);

}  // namespace fortlift::aie::chain
