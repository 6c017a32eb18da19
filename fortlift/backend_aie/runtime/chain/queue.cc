#include "chain/queue.h"

#include <atomic>
#include <cfenv>

#include "arena.h"
#include "chain/runner.h"

namespace fortlift::aie::chain {
namespace {

constexpr size_t most_waiting = 1024;  // loops

class Deferrals {
 public:
  bool add(const Loop& loop, const Call& call, const char* place) {
    const auto is_empty = [&](int axis) { return call.extent(axis) == 0; };
    if (std::any_of(loop.link.axes.begin(), loop.link.axes.end(), is_empty)) return true;
    std::optional<Waiting> run = Waiting::of(loop, call, place);
    if (!run) return false;
    for (const Field& field : run->fields) make_room_for(field);
    const bool can_wait = run->can_wait;
    push(std::move(*run));
    if (waiting_.size() >= most_waiting) {
      finish();
    } else if (!can_wait) {
      finish_the_last();
    }
    return true;
  }

  void finish() { run(take_all()); }

  // Gives the place of the first bytes.
  Range before_cpu_anywhere(Range range, Touch how) {
    if ((how == Touch::writes ? used_ : written_).meets(range)) finish();
    return runner_.homes.find(range);
  }

  void before_cpu(Range range, Touch how) {
    if ((how == Touch::writes ? used_ : written_).meets(range)) finish();
    runner_.bring_home(range);
  }

  void before_release(Range range) {
    if (used_.meets(range)) finish();
    runner_.homes.forget(range);
  }

  void make_way() {
    finish();
    runner_.make_way();
  }

  std::atomic<bool> is_idle{true};  // nothing waits, and every array is at home

 private:
  void push(Waiting run) {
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

  std::vector<Waiting> take_all() {
    used_ = written_ = {};
    fields_.clear();
    return std::exchange(waiting_, {});
  }

  void run(const std::vector<Waiting>& runs) {
    if (runs.empty()) return;
    runner_.run(runs);
    is_idle = waiting_.empty() && runner_.homes.empty();
  }

  // A loop that shares no memory with the last, even through others, gains nothing from running with it. It stays, so
  // that it may join the loops to come.
  void finish_the_last() {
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
  void make_room_for(const Field& field) {
    const auto clashes = [&](const Field& known) {
      return !(known.bytes() & field.bytes()).empty() && !known.is_like(field);
    };
    if (std::none_of(fields_.begin(), fields_.end(), clashes) && !runner_.homes.clashes_with(field)) return;
    finish();
    runner_.bring_home(field.bytes());
    runner_.homes.forget(field.bytes());
  }

  std::vector<Waiting> waiting_;
  Addresses used_, written_;  // by those
  std::vector<Field> fields_;
  Runner runner_;
};

Deferrals& deferrals() {
  static Deferrals& the_only = *new Deferrals;
  return the_only;
}

// The program may be anywhere when the work falls due, so its floating-point state must neither bear on it nor change.
template <typename Work>
void with_deferrals(Work work) try {
  if (deferrals().is_idle) return;
  const std::lock_guard hold(device_mutex());
  std::fenv_t state;
  std::fegetenv(&state);
  std::fesetenv(FE_DFL_ENV);
  work(deferrals());
  std::fesetenv(&state);
} catch (const std::exception& fault) {
  fail("the NPU could not run a loop: %s", fault.what());
}

}  // namespace

std::recursive_mutex& device_mutex() {
  static std::recursive_mutex& mutex = *new std::recursive_mutex;
  return mutex;
}

bool defer(const Loop& loop, const Call& call, const char* place) {
  if (place && loop.link.design && deferrals().add(loop, call, place)) return true;
  deferrals().make_way();
  return false;
}

}  // namespace fortlift::aie::chain

char* fortlift_allocate_for_dma(fortlift::Index bytes) { return fortlift::aie::arena::allocate(bytes); }

bool fortlift_release_from_dma(char* memory) {
  using namespace fortlift::aie;
  chain::with_deferrals([&](auto& queue) { queue.before_release(arena::allocation_at(memory)); });
  return arena::release(memory);
}

void fortlift_touch_beside_dma(const char* first, fortlift::Index bytes, fortlift::Touch how) {
  using namespace fortlift::aie;
  const fortlift::Range range{fortlift::address_of(first), fortlift::address_of(first) + bytes};
  chain::with_deferrals([&](auto& queue) { queue.before_cpu(range, how); });
  arena::before_cpu(range, how);
}

char* fortlift_find_beside_dma(char* first, fortlift::Index& bytes, fortlift::Touch how) {
  using namespace fortlift::aie;
  fortlift::Range range{fortlift::address_of(first), fortlift::address_of(first) + bytes};
  chain::with_deferrals([&](auto& queue) { range = queue.before_cpu_anywhere(range, how); });
  arena::before_cpu(range, how);
  bytes = range.end - range.begin;
  return fortlift::pointer_to(range.begin);
}

void fortlift_finish_on_device() {
  fortlift::aie::chain::with_deferrals([](auto& queue) { queue.finish(); });
}
