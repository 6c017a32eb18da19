// Variables as the rewritten Fortran describes them: the dimensions, the addresses of a few elements, then the role.
#pragma once

#include <string>
#include <vector>

#include "fortlift_nest.h"
#include "span.h"

namespace fortlift {

// Spelled as words in the rewritten text.
enum Role : unsigned {
  // Of an item of a directive.
  to = 1 << 0,
  from = 1 << 1,
  always = 1 << 2,
  remove = 1 << 3,        // "delete"
  present = 1 << 4,
  implicit = 1 << 5,      // if parts of it are on the device, they stand for the whole
  lookup = 1 << 6,        // used if it is on the device, but never put there
  exposed = 1 << 7,       // code on the CPU is sure to need it
  firstprivate = 1 << 8,  // its host value is what counts
  restore = 1 << 9,       // gfortran's private copy may share its storage
  linked = 1 << 10,       // holds descriptors, which poison would break
  holder = 1 << 11,       // not mapped itself: the structure that the next item is part of
  component = 1 << 12,    // not mapped itself: a whole allocatable or pointer component
  viewed = 1 << 13,       // code on the CPU will use it through a view of its device copy; also of an argument
  // Of an argument of a loop.
  written = 1 << 14,
  local = 1 << 15,      // private to the region, so that no device copy stands for it
  temporary = 1 << 16,  // private to the loop, so that writes go to a copy
  real = 1 << 17,
};

constexpr unsigned not_device_data = firstprivate | holder | component;

struct Item {
  const char* name;  // as `decoded` takes it
  unsigned roles;
  Argument array;  // at host addresses
  Index element_bytes;
  bool assumed_size;  // the span then stops after the first subscript of the last dimension
  Span span;
  Combiner combiner;      // of an argument that a loop reduces into
  Index part_offset = 0;  // of array.base within its element

  bool has(unsigned any_of) const { return roles & any_of; }
};

// The items that this thread has described since the last call.
std::vector<Item> take_items();

// Strings from Fortran end with '$', and spell any awkward byte as %XX.
std::string decoded(const char* text);

}  // namespace fortlift
