// Writes a tile's commands, row by row.
#pragma once

#include "chain/column.h"

namespace fortlift::aie::chain {

// The elements that a kernel goes through for a row of so many.
inline Index lanes_for(const Link& link, Index count) {
  return rounded_up(std::max<Index>(count, chip::chains::least_passes * link.lanes), link.lanes);
}

void write_rows(Column& column, const TileWork& work, Blocking blocking);

}  // namespace fortlift::aie::chain
