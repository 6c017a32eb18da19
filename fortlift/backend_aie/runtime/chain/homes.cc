#include "chain/homes.h"

#include "arena.h"

namespace fortlift::aie::chain {

Address Homes::present(const Field& field) const {
  const auto found = seconds_.find(field.home);
  return found != seconds_.end() && found->second.is_present ? found->second.memory : field.home;
}

Address Homes::other(const Field& field) {
  auto found = seconds_.find(field.home);
  if (found == seconds_.end()) {
    char* const memory = arena::allocate(field.all_words() * chip::word_bytes);
    if (!memory) return 0;
    found = seconds_.insert(found, {field.home, {field, address_of(memory), false}});
  }
  return found->second.is_present ? field.home : found->second.memory;
}

Range Homes::find(Range range) const {
  const std::vector<Field> fields = away(range);
  if (fields.empty()) return range;
  const Field& first = fields[0];
  if (range.begin < first.home) return {range.begin, first.home};
  const Index distance = present(first) - first.home;
  return {range.begin + distance, std::min(range.end, first.bytes().end) + distance};
}

std::vector<Field> Homes::away(Range range) const {
  std::vector<Field> fields;
  for (const auto& [home, second] : seconds_) {
    if (second.is_present && !(second.field.bytes() & range).empty()) fields.push_back(second.field);
  }
  return fields;
}

void Homes::forget(Range range) {
  for (auto each = seconds_.begin(); each != seconds_.end();) {
    const bool is_gone = !(each->second.field.bytes() & range).empty();
    if (is_gone) arena::release(pointer_to(each->second.memory));
    each = is_gone ? seconds_.erase(each) : std::next(each);
  }
}

bool Homes::clashes_with(const Field& field) const {
  return std::any_of(seconds_.begin(), seconds_.end(),
                     [&](const auto& each) { return each.second.field.clashes_with(field); });
}

}  // namespace fortlift::aie::chain
