// The allocatable and pointer components of structures, found by a table of where gfortran puts their descriptors.
#pragma once

#include <vector>

#include "data/item.h"

namespace fortlift {

struct Link {
  enum Attribute { allocatable, pointer, in_line } attribute;  // in_line: structures that lie inside this one
  Index offset;
  int rank;
  Index count;          // of structures in line
  Index element_bytes;  // of the declared type, or of one character
  bool is_polymorphic;
  Index length_offset;   // of a deferred length; negative if there is none
  const Layout* target;  // null if an element has no links
};

struct Layout {
  Index bytes;
  bool is_exact;   // no element is of an extension
  int first_pick;  // if not negative, only the element with the item's picks from that one on is used
  std::vector<Link> links;
};

// From the text that host/structures.py writes, which is a constant of the program.
const Layout* read_layout(const char* text);

// The bytes of a structure that say where one component is.
struct Slot {
  const Link* link;
  char* descriptor;
  char* length;  // null unless the length is deferred

  Index bytes() const;
  Item target(const Item& holder) const;  // empty if it is not allocated or associated
};

std::vector<Slot> slots_of(const Item& item);

// Leaves an item with the one element that its layout picks, if it does. The base stays that of the whole array.
void narrow_to_pick(Item& item);

// The allocated allocatable components of an item, at any depth.
std::vector<Item> components_of(const Item& item);

}  // namespace fortlift
