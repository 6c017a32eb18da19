// OpenMP's rules for the items of map clauses. All of these need the lock.
#pragma once

#include "construct.h"

namespace fortlift {

void map_items(Construct& construct);
void unmap_items(Construct& construct);

// Gives an item a device copy, which no mapping holds yet.
std::shared_ptr<Entry> create(const Item& item);

// Fails if the item has the `present` modifier and nothing was found.
void check_present(const Construct& construct, const Item& item, const Entries& found);

}  // namespace fortlift
