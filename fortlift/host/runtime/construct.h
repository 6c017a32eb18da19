// A target or target data construct, from its directive to its end.
#pragma once

#include "item.h"
#include "table.h"

namespace fortlift {

struct Construct {
  const char* place;
  const char* why_host = nullptr;  // set if it does not use the device at all
  std::vector<Item> items;
  Entries exposed, suspended;
  std::vector<std::pair<Span, std::string>> saved;  // host bytes to put back at the end
  bool calls_out = false;                           // its text may reach data that it does not name
  bool all_exposed = false;
};

// This thread's innermost one.
Construct& current_construct();

// The entries that hold parts of a variable. Of several, those that the region itself names are the ones it means.
Entries pieces_of(const Construct& region, const Item& variable);

// Lets the CPU run any of a region's text on the device's data, until the region ends.
void expose_region(Construct& region);
void expose(Construct& construct, const Entries& entries);

// Undoes the region's exposure of an entry for the sake of the device, until statements on the CPU resume.
void suspend(Construct& region, const std::shared_ptr<Entry>& entry);
void resume(Construct& region);

}  // namespace fortlift
