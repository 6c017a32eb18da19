// OpenMP's rules for the items of map clauses. All of these need the lock.
#pragma once

#include "data/construct.h"

namespace fortlift {

// Makes items of the allocatable components of the construct's structures.
void add_components(Construct& construct);

void map_items(Construct& construct);
void unmap_items(Construct& construct);
void update_items(Construct& construct);

}  // namespace fortlift
