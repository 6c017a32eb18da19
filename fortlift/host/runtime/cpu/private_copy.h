// A firstprivate variable's copy, with its allocatable components. The text may free and allocate any of them.
#pragma once

#include <string>

#include "data/item.h"

namespace fortlift {

class PrivateCopy {
 public:
  // `descriptor` is the original's, or null if the text gets only the address.
  PrivateCopy(const Item& variable, const char* descriptor);
  PrivateCopy(const PrivateCopy&) = delete;
  ~PrivateCopy();

  // What to hand the text.
  char* address() { return descriptor_.empty() ? copy_.array.base : descriptor_.data(); }

 private:
  Item copy_;
  std::string descriptor_;
};

}  // namespace fortlift
