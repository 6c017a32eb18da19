// Arrays of a BLOCK that stand in for the user's, so that text on the CPU works on device copies where they lie.
#pragma once

#include <vector>

#include "item.h"

namespace fortlift {

// An item's whole elements, with its first at `base`.
Argument view_of(const Item& item, char* base);

// What the next BLOCK of this thread may ask for, by number.
void offer_views(std::vector<Argument> views);

// Leaves the BLOCK's arrays unallocated, so that its end frees nothing.
void end_views();

}  // namespace fortlift
