#include "chain/rehearsal.h"

#include "arena.h"
#include "launch/check.h"
#include "run.h"

namespace fortlift::aie::chain {
namespace {

constexpr size_t most_rehearsed = 64;  // loops, so that differences of rounding stay small

Argument moved_to(char* begin, Argument argument) {
  argument.move_to(begin);
  argument.is_hidden = true;
  return argument;
}

Range range_from(char* first, Index bytes) { return {address_of(first), address_of(first) + bytes}; }

}  // namespace

// Null if it overlaps others in part, or there is no memory.
Rehearsal::Twins* Rehearsal::twins_of(const Argument& argument) {
  const Index bytes = argument.end - argument.begin;
  const Range range = range_from(argument.begin, bytes);
  for (Twins& each : twins_) {
    if (!(each.original & range).empty())
      return each.original.holds(range) && range.holds(each.original) ? &each : nullptr;
  }
  touch(argument, Touch::reads);
  Twins& made =
      twins_.emplace_back(Twins{range, {argument.begin, argument.end}, nullptr, nullptr, nullptr, nullptr, {}});
  is_idle = false;
  for (char** twin : {&made.chained, &made.alone}) {
    if (!(*twin = arena::allocate(bytes))) return nullptr;
    arena::before_cpu(range_from(*twin, bytes), Touch::writes);
    made.before.copy(*twin, bytes);
  }
  return &made;
}

void Rehearsal::add(const Loop& loop, const Call& call, const char* place) {
  const Link& link = loop.link;
  if (!link.design) return end();
  std::vector<Access> results(link.writes);
  for (const Reduction& each : link.reductions) results.push_back(each.access);
  std::vector<Access> accesses = results;
  accesses.insert(accesses.end(), link.reads.begin(), link.reads.end());

  std::vector<Argument> chained(call.variables(), call.variables() + loop.nest.arguments), alone = chained;
  for (const Access& access : accesses) {
    const Argument& argument = call.variables()[access.variable];
    const Twins* const twins = argument.begin < argument.end ? twins_of(argument) : nullptr;
    if (!twins) return end();
    chained[access.variable] = moved_to(twins->chained, argument);
    alone[access.variable] = moved_to(twins->alone, argument);
  }
  if (!deferrals_.add(loop, Call(loop.nest, chained.data()), place)) return end();
  Call second(loop.nest, alone.data());
  Usage usage = {};
  run_alone(loop, second, usage);
  record_deferred_work(place, usage);
  for (const Access& access : results) {
    Twins& twins = *twins_of(call.variables()[access.variable]);
    twins.writer = place;
    twins.variable = &call.variable(access);
    twins.argument = alone[access.variable];
  }
  if (++loops_ == most_rehearsed || link.reductions.size() > 0) end();
}

void Rehearsal::end_if_it_has(Range range) {
  const auto meets = [&](const Twins& each) { return !(each.original & range).empty(); };
  if (std::any_of(twins_.begin(), twins_.end(), meets)) end();
}

void Rehearsal::end() {
  const std::list<Twins> all = std::exchange(twins_, {});
  deferrals_.make_way();
  for (const Twins& each : all) {
    for (char* const twin : {each.chained, each.alone})
      arena::before_cpu(range_from(twin, each.before.size()), Touch::reads);
    if (each.writer) compare_chained(each.writer, *each.variable, each.argument, each.before, each.chained);
    deferrals_.before_release(range_from(each.chained, each.before.size()));
    for (char* const twin : {each.chained, each.alone}) arena::release(twin);
  }
  loops_ = 0;
  is_idle = true;
}

}  // namespace fortlift::aie::chain
