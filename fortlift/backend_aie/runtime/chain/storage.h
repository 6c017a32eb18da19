// What a pass stores, and where.
#pragma once

#include "chain/tile.h"

namespace fortlift::aie::chain {

struct Storage {
  // As a tile in the middle needs it. One at an edge may yet ask for more.
  explicit Storage(const Pass& pass);

  std::vector<Boxes> boxes;  // of each field
  // For each field, whether its results go to a second buffer, because one tile reads what another stores.
  std::vector<bool> goes_aside;
  Box span;  // all that is stored or reduced

  // Says whether anything had to change for that tile.
  bool provide_for(const Pass& pass, const TileWork& work);

 private:
  void put_aside(const Pass& pass, int field);
};

}  // namespace fortlift::aie::chain
