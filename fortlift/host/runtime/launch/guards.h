// The checks that a run must pass before the device may touch anything.
#pragma once

#include <string>

#include "launch/call.h"

namespace fortlift {

// Part of the objection to a loop that goes beyond its data.
constexpr char overrun_words[] = ", or outside the part that is mapped; check the subscripts and the map clause";

// Why this run must stay on the CPU; empty if it need not.
std::string objection(const Call& call);

}  // namespace fortlift
