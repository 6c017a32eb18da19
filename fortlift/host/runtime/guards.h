// The checks that a run must pass before the device may touch anything.
#pragma once

#include <string>

#include "call.h"

namespace fortlift {

// Why this run must stay on the CPU; empty if it need not.
std::string objection(const Call& call);

}  // namespace fortlift
