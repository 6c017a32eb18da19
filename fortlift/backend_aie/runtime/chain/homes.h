// Where each field's elements are. One that is updated in place alternates between its home and a second buffer.
#pragma once

#include <map>

#include "chain/stages.h"

namespace fortlift::aie::chain {

class Homes {
 public:
  Address present(const Field& field) const;
  // The buffer that does not hold it, or 0 if there is no memory for one.
  Address other(const Field& field);
  void exchange(const Field& field) { seconds_.at(field.home).is_present ^= true; }

  // Where the first of those bytes are, as far as they lie together.
  Range find(Range range) const;
  // Those in the range that are away from home.
  std::vector<Field> away(Range range) const;
  // Frees the second buffers of the fields in the range, wherever their elements are.
  void forget(Range range);
  // Whether a field that it knows overlaps this one, and is not the same.
  bool clashes_with(const Field& field) const;
  bool empty() const { return seconds_.empty(); }

 private:
  struct Second {
    Field field;
    Address memory;
    bool is_present;
  };
  std::map<Address, Second> seconds_;
};

}  // namespace fortlift::aie::chain
