#include "chain/deferrals.h"

#include "launch/share.h"
#include "report/occasion.h"

namespace fortlift::aie::chain {

constexpr size_t most_waiting = 1024;  // loops

bool Deferrals::add(const Loop& loop, const Call& call, const char* place) {
  const auto is_empty = [&](int axis) { return call.extent(axis) == 0; };
  if (std::any_of(loop.link.axes.begin(), loop.link.axes.end(), is_empty)) return true;
  std::optional<Waiting> run = Waiting::of(loop, call, place);
  if (!run || (cpu_share_asked() && !runner_.is_worth_sharing(*run))) return false;
  for (const Field& field : run->fields) make_room_for(field);
  const bool can_wait = run->can_wait;
  push(std::move(*run));
  if (waiting_.size() >= most_waiting) {
    const Occasion occasion("queue_full");
    finish();
  } else if (!can_wait) {
    const Occasion occasion(loop.link.reductions.size() ? "reduction" : "host_data", place);
    finish_the_last();
  }
  return true;
}

void Deferrals::finish_and_settle() {
  finish();
  runner_.settle_all();
}

void Deferrals::finish_if_needed(Range range, Touch how) {
  if ((how == Touch::writes ? used_ : written_).meets(range)) finish();
}

Range Deferrals::before_cpu_anywhere(Range range, Touch how) {
  finish_if_needed(range, how);
  runner_.settle(range);
  return runner_.homes.find(range);
}

void Deferrals::before_cpu(Range range, Touch how) {
  finish_if_needed(range, how);
  runner_.bring_home(range);
}

void Deferrals::before_release(Range range) {
  finish_if_needed(range, Touch::writes);
  runner_.before_release(range);
}

void Deferrals::make_way() {
  finish();
  runner_.make_way();
}

void Deferrals::push(Waiting run) {
  is_idle = false;
  for (const Range range : run.used) used_.add(range);
  for (const Stage& stage : run.stages) {
    for (const Reference& write : stage.writes) written_.add(run.fields[write.field].bytes());
  }
  for (const Field& field : run.fields) {
    const auto is_known = [&](const Field& known) { return known.is_like(field); };
    if (std::none_of(fields_.begin(), fields_.end(), is_known)) fields_.push_back(field);
  }
  waiting_.push_back(std::move(run));
}

std::vector<Waiting> Deferrals::take_all() {
  used_ = written_ = {};
  fields_.clear();
  return std::exchange(waiting_, {});
}

void Deferrals::run(const std::vector<Waiting>& runs) {
  if (runs.empty()) return;
  runner_.run(runs);
  is_idle = waiting_.empty() && runner_.homes.empty();
}

// A loop that shares no memory with the last, even through others, gains nothing from running with it. It stays, so
// that it may join the loops to come.
void Deferrals::finish_the_last() {
  std::vector<Waiting> all = take_all(), due;
  std::vector<bool> is_due(all.size());
  Addresses needed;
  for (bool has_grown = true; std::exchange(has_grown, false);) {
    for (size_t number = all.size(); number-- > 0;) {
      const std::vector<Range>& used = all[number].used;
      const bool shares = std::any_of(used.begin(), used.end(), [&](Range range) { return needed.meets(range); });
      if (is_due[number] || !(shares || number + 1 == all.size())) continue;
      is_due[number] = has_grown = true;
      for (const Range range : used) needed.add(range);
    }
  }
  for (size_t number = 0; number < all.size(); ++number)
    is_due[number] ? due.push_back(std::move(all[number])) : push(std::move(all[number]));
  run(due);
}

// The same memory may come back in another shape.
void Deferrals::make_room_for(const Field& field) {
  const auto clashes = [&](const Field& known) { return known.clashes_with(field); };
  if (std::none_of(fields_.begin(), fields_.end(), clashes) && !runner_.homes.clashes_with(field)) return;
  finish();
  runner_.bring_home(field.bytes());
  runner_.homes.forget(field.bytes());
}

}  // namespace fortlift::aie::chain
