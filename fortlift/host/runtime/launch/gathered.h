// q(k)%u(i) with an allocatable or pointer u. Each element has its array elsewhere, so a launch gets copies of all.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "data/item.h"

namespace fortlift {

class Gathered {
 public:
  // `rows` says where the device's values of each of the item's rows lie.
  Gathered(const Item& item, std::vector<Argument> rows);

  Argument whole{};  // the smallest box that holds every row
  std::string refusal;

  void scatter() const;

 private:
  void measure();
  void fill_with_bounds();
  char* place_of(const Item& row) const;
  void copy_rows(bool back) const;

  const Item& item_;
  std::vector<Argument> rows_;
  std::unique_ptr<char, void (*)(char*)> memory_;
};

// Says which row overlaps another, or another argument, where one of the two is written. Empty if none does.
std::string overlap_of_rows(const std::vector<Item>& items);

}  // namespace fortlift
