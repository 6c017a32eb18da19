// Variables as the rewritten Fortran describes them: the dimensions, the addresses of a few elements, then the role.
#pragma once

#include <string>
#include <vector>

#include "fortlift_nest.h"
#include "data/span.h"

namespace fortlift {

// Spelled as words in the rewritten text.
enum Role : unsigned {
  // How an item of a directive is mapped.
  to = 1 << 0,
  from = 1 << 1,
  always = 1 << 2,
  remove = 1 << 3,  // "delete"
  present = 1 << 4,
  implicit = 1 << 5,       // if parts of it are on the device, they stand for the whole
  lookup = 1 << 6,         // used if it is on the device, but never put there
  spare = 1 << 7,          // nothing could tell a new device copy from the host's, so it needs none
  deep = 1 << 8,           // its allocatable components are mapped with it
  component = 1 << 9,      // an allocatable component that `enter data` or `exit data` itself names
  linked = 1 << 10,        // may hold descriptors that its layout does not show, and which poison would break
  assigned = 1 << 11,      // the region stores values in it that do not come from it
  firstprivate = 1 << 12,  // not mapped: the region needs a copy of it, which gfortran would not make in full
  // How a region's text on the CPU comes to it.
  named = 1 << 13,    // by the address that gfortran hands to the text
  boxed = 1 << 14,    // and that address lies in a class container or an associate name
  exposed = 1 << 15,  // at the host's address
  address = 1 << 16,  // it is a C pointer, whose target the text may use at the host's address
  whole = 1 << 17,    // the text uses all of it, although a section may be mapped
  // These are for an argument of a loop.
  written = 1 << 18,
  local = 1 << 19,      // private to the region, so that no device copy stands for it; also of a text
  temporary = 1 << 20,  // private to the loop, so that writes go to a copy
  real = 1 << 21,
  row = 1 << 30,  // of the argument that is described next
  // Set by the runtime.
  structure = 1 << 22,       // of a derived type
  with_structure = 1 << 23,  // a component that no directive names
  spared = 1 << 24,          // a spare item that got no copy
  // Mapped by OpenACC's structured count, which no `exit data` lowers.
  hold = 1 << 25,
};

struct Layout;

struct Item {
  const char* name;  // as `decoded` takes it
  unsigned roles;
  Argument array;  // at host addresses
  Index element_bytes;
  bool assumed_size;  // the span then stops after the first subscript of the last dimension
  Span span;
  Combiner combiner = Combiner::none;  // of an argument that a loop reduces into
  const Layout* layout = nullptr;      // of an element, if it has allocatable or pointer components that matter
  std::vector<Index> picks = {};       // the subscripts that the layout refers to
  Index block = 0;                     // a number for its COMMON block, if the text comes to it through that
  char* descriptor = nullptr;          // the one that leads to it, if that is known
  char* slot = nullptr;                // where its structure describes it, if it is a component that no directive names

  // An argument such as q(k)%u(i) has no span. It has a row for each element of q, whose picks are the subscripts.
  std::vector<Item> rows = {};
  int outer_rank = 0;
  int bound = 0;  // it stands for the rows' upper bounds in this dimension; if negative, for the lower ones

  bool has(unsigned any_of) const { return roles & any_of; }
};

// The items that this thread has described since the last call.
std::vector<Item> take_items();

// Strings from Fortran end with '$', and spell any awkward byte as %XX.
std::string decoded(const char* text);

}  // namespace fortlift
