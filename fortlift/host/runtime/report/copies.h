// The copies between the host and the device, by directive and variable, and how many of them brought nothing new.
#pragma once

#include <string>

#include "data/construct.h"

namespace fortlift {

// These need the device's lock. The first follows a transfer of that many of the item's bytes.
void record_copy(const Construct& construct, const Item& item, const Entry& entry, Direction direction, Index bytes);
void record_fill(const Construct& construct, const Item& item, Index bytes);
void record_new_entry(const Item& item, const Entry& entry);
// A loop or a region may change the device's values of these host bytes.
void record_change_on_device(const Span& span);

// The variable that was mapped to that byte of device memory. Empty if that is not known.
std::string mapped_name(const char* on_device);

// These need the records' lock.
std::string copies_json();
void forget_copies();

}  // namespace fortlift
