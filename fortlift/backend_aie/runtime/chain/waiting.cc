#include "chain/waiting.h"

#include "submit.h"

namespace fortlift::aie::chain {
namespace {

constexpr Index most_kept_bytes = 4096;

void keep_value(Argument& argument, std::list<std::vector<char>>& kept) {
  touch(argument, Touch::reads);
  argument.move_to(kept.emplace_back(argument.begin, argument.end).data());
  argument.is_hidden = argument.is_padded = false;
}

}  // namespace

std::optional<Waiting> Waiting::of(const Loop& loop, const Call& call, const char* place) {
  const List<Reduction>& reductions = loop.link.reductions;
  Waiting run{&loop, place, {}, {}, {call.variables(), call.variables() + loop.nest.arguments}, {}, {}, true};
  std::optional<std::vector<Stage>> stages = stages_of(call, loop.link, run.fields);
  if (!stages) return {};
  run.stages = std::move(*stages);
  const std::vector<std::int32_t> scalars = scalar_words(call, loop.link.scalars);
  for (Stage& stage : run.stages) stage.scalars = scalars;

  for (int number = 0; number < loop.nest.arguments; ++number) {
    Argument& argument = run.arguments[number];
    const Range range{address_of(argument.begin), address_of(argument.end)};
    const auto is_in = [&](const Field& field) { return !(field.bytes() & range).empty(); };
    const auto is_total = [&](const Reduction& each) { return each.access.variable == number; };
    const bool is_result = std::any_of(reductions.begin(), reductions.end(), is_total);
    const bool is_small = range.end - range.begin <= most_kept_bytes;
    if (range.empty()) continue;
    if (is_small && !is_result && std::none_of(run.fields.begin(), run.fields.end(), is_in)) {
      keep_value(argument, run.kept);
    } else {
      run.used.push_back(range);
      run.can_wait &= argument.is_hidden && !is_result;
    }
  }
  return run;
}

}  // namespace fortlift::aie::chain
