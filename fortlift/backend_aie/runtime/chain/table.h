// The start of each core's scratch: the commands, and then a table of scalars and totals that each launch brings.
#pragma once

#include "chain/cover.h"

namespace fortlift::aie::chain {

struct Table {
  explicit Table(const Pass& pass);

  // In whole packets. The reductions are those of `call`.
  std::vector<std::int32_t> contents(const Pass& pass, const Call* call) const;

  static constexpr Index first = in_words;
  static constexpr Index total_words = 2;  // for each reduction, whatever its type
  std::vector<Index> scalars, totals;      // of each stage, from `first`
  std::vector<const Reduction*> reductions;
  Index first_total, end_of_totals;  // after them is a total for the iterations that must not count
  Index words;
};

}  // namespace fortlift::aie::chain
