#include "chain/table.h"

#include "elements.h"

namespace fortlift::aie::chain {

Table::Table(const Pass& pass) {
  Index next = 0;
  for (const Stage& stage : pass.stages) {
    scalars.push_back(std::exchange(next, next + rounded_up(stage.scalars.size(), total_words)));
  }
  first_total = next;
  for (const Stage& stage : pass.stages) {
    totals.push_back(next);
    for (size_t k = 0; stage.reduces() && k < stage.link->reductions.size(); ++k, next += total_words)
      reductions.push_back(&nth(stage.link->reductions, k));
  }
  end_of_totals = next;
  words = next ? rounded_up(2 * end_of_totals - first_total, chip::vector_bytes / word_bytes) : 0;
}

std::vector<std::int32_t> Table::contents(const Pass& pass, const Call* call) const {
  std::vector<std::int32_t> all(rounded_up(words, in_words));
  for (size_t number = 0; number < pass.stages.size(); ++number)
    std::copy(pass.stages[number].scalars.begin(), pass.stages[number].scalars.end(), all.begin() + scalars[number]);
  for (size_t k = 0; k < reductions.size(); ++k) {
    const Variable& variable = call->variable(reductions[k]->access);
    store_identity(variable.kind, variable.core_bytes, reductions[k]->combiner, &all[first_total + k * total_words]);
  }
  return all;
}

}  // namespace fortlift::aie::chain
