// Codes written for compilers that offload DO CONCURRENT expect such a loop to work on the device's copy. Here it works
// on the host's, and a later copy from the device must not undo that unnoticed. All of these need the lock.
#pragma once

#include "data/construct.h"

namespace fortlift {

void note_sent(Entry& entry, const Span& part);
void note_assigned_on_device(const Item& item);

// Before the item is copied from the device: stops if that surely loses a loop's results, and warns if it may.
void check_computed(const Construct& construct, const Item& item, Entry& entry);

}  // namespace fortlift
