#include "chain/debts.h"

#include <functional>

namespace fortlift::aie::chain {
namespace {

bool involves(const Debt& debt, Range range) {
  return !(debt.field.bytes() & range).empty() || !(debt.source.bytes() & range).empty();
}

// The chain may know the field by other subscripts.
bool is_void_in(const Chain& chain, const Debt& debt) {
  const auto is_it = [&](const Field& field) { return field.is_like(debt.field); };
  const auto found = std::find_if(chain.fields.begin(), chain.fields.end(), is_it);
  if (found == chain.fields.end()) return false;
  Box box = debt.box;
  for (int d : {X, Y, Z}) box = box.moved(d, found->box.begin[d] - debt.field.box.begin[d]);
  return still_wanted({box}, found - chain.fields.begin(), chain.stages, 0).empty();
}

}  // namespace

template <typename Test>
std::vector<Debt> Debts::take(Test test) {
  const auto first = std::stable_partition(debts_.begin(), debts_.end(), std::not_fn(test));
  std::vector<Debt> taken(first, debts_.end());
  debts_.erase(first, debts_.end());
  return taken;
}

void Debts::add(const Pass& pass) {
  for (const Pass::Owed& each : pass.owed)
    debts_.push_back({pass.fields[each.field], pass.fields[each.source], each.box, each.shift});
}

std::vector<Debt> Debts::due_before(const Chain& chain) {
  if (!take([&](const Debt& debt) { return is_void_in(chain, debt); }).empty()) lately_paid_ = 0;
  std::vector<Debt> due;
  for (const Field& field : chain.fields) {
    for (const Debt& debt : due_before_using(field.bytes())) due.push_back(debt);
  }
  return due;
}

std::vector<Debt> Debts::due_before_using(Range range) {
  std::vector<Debt> due = take([&](const Debt& debt) { return involves(debt, range); });
  lately_paid_ += !due.empty();
  return due;
}

void Debts::forgive(Range range) {
  take([&](const Debt& debt) { return range.holds(debt.field.bytes()); });
}

}  // namespace fortlift::aie::chain
