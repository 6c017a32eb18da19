// The variables that a region's callees use without being given them, and that the region cannot always name.
// Each has a key, which frontend/directives/reach.py makes. All of these need the lock.
#pragma once

#include "data/item.h"

namespace fortlift {

struct Reached {
  std::vector<Item> items;
  bool is_unbounded = false;  // a callee is unknown, and may use any mapped data
};

// `keys` has spaces between them.
Reached reached_by(const char* keys);

// Notes a `declare target` variable whose address never changes. Its name is its key.
void remember_static(const Item& item);

}  // namespace fortlift
