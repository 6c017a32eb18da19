// Whether a loop that no directive has sent to the device would pay there.
#pragma once

#include "launch/arguments.h"

namespace fortlift {

// Gives the reason if it would not. `copy_seconds` are for its data, and the CPU would run it on `cpu_cores`.
// It needs the lock.
std::string why_not_worth(DeviceLoop* loop, const Arguments& arguments, double copy_seconds, int cpu_cores);

}  // namespace fortlift
