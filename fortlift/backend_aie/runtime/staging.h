// Windows that DMA cannot describe. The host gathers them before a launch and scatters them after it.
// It moves and converts elements, and adds up the cores' shares of a reduction, but does no other arithmetic.
#pragma once

#include "route.h"

namespace fortlift::aie {

struct StagedWindow {
  const Route* route;
  Tile tile;
  Index offset;  // in words of the staging buffer
};

// Each gives the number of bytes that it rearranged.
Index gather(const Routes& routes, const StagedWindow& staged, char* staging);
Index scatter(const Routes& routes, const StagedWindow& staged, const char* staging);

}  // namespace fortlift::aie
