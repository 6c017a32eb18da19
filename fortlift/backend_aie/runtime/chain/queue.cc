#include "chain/queue.h"

#include <atomic>
#include <cfenv>
#include <limits>
#include <list>

#include "chain/batch.h"
#include "chain/division.h"
#include "elements.h"
#include "npu.h"
#include "run.h"
#include "submit.h"

namespace fortlift::aie::chain {
namespace {

constexpr size_t most_waiting = 1024;  // stages
constexpr double doubt = 1.4;          // by which an estimate may be off
constexpr Index most_kept_bytes = 4096;
constexpr Range everywhere{0, std::numeric_limits<Address>::max()};

Range range_of(const Argument& argument) { return {address_of(argument.begin), address_of(argument.end)}; }

// A deferred run, with all that it needs in case it runs alone after all.
struct Waiting {
  const Loop* loop;
  const char* place;
  std::vector<Argument> arguments;
  std::list<std::vector<char>> kept;  // the values that its small arguments had
};

class Deferrals {
 public:
  bool add(const Loop& loop, const Call& call, const char* place) {
    const auto is_empty = [&](int axis) { return call.extent(axis) == 0; };
    if (std::any_of(loop.link.axes.begin(), loop.link.axes.end(), is_empty)) return true;
    std::vector<Field> own;
    if (!stages_of(call, loop.link, own)) return false;

    // Reading these may itself empty the queue.
    const std::vector<std::int32_t> scalars = scalar_words(call, loop.link.scalars);
    Waiting run{&loop, place, {call.variables(), call.variables() + loop.nest.arguments}, {}};
    const bool can_wait = keep_values(run, own) && loop.link.reductions.size() == 0;
    for (const Field& field : own) make_room_for(field);

    is_idle = false;
    std::vector<Stage> stages = *stages_of(call, loop.link, chain_.fields);
    for (Stage& stage : stages) {
      stage.scalars = scalars;
      for (const Reference& write : stage.writes) written_.add(chain_.fields[write.field].bytes());
      chain_.stages.push_back(std::move(stage));
    }
    for (const Argument& argument : run.arguments) {
      if (argument.is_hidden) used_.add(range_of(argument));
    }
    chain_.starts.push_back(chain_.stages.size());
    waiting_.push_back(std::move(run));
    if (!can_wait || chain_.stages.size() >= most_waiting) finish();
    return true;
  }

  void finish() {
    const Chain chain = std::exchange(chain_, {});
    const std::vector<Waiting> runs = std::exchange(waiting_, {});
    used_ = written_ = {};
    const bool chains = !runs.empty() && should_chain(chain, runs);
    for (size_t next = 0; next < runs.size();) {
      if (chains) next = run_chained(chain, runs, next);
      if (next < runs.size() && (!chains || !next_pass(chain, next) || is_stuck_)) run_by_itself(runs[next++]);
    }
    is_idle = homes_.empty();
  }

  // Gives the place of the first bytes.
  Range before_cpu_anywhere(Range range, Touch how) {
    if ((how == Touch::writes ? used_ : written_).meets(range)) finish();
    return homes_.find(range);
  }

  void before_cpu(Range range, Touch how) {
    if ((how == Touch::writes ? used_ : written_).meets(range)) finish();
    if (homes_.away(range).empty()) return;
    finish();
    bring_home(range);
  }

  void before_release(Range range) {
    if (used_.meets(range)) finish();
    homes_.forget(range);
  }

  // For a loop that runs on a design of its own.
  void make_way() {
    finish();
    bring_home(everywhere);
    forgone_ = 0;
  }

  std::atomic<bool> is_idle{true};  // nothing waits, and every array is at home

 private:
  // Says whether the run no longer depends on anything that the CPU may change unseen.
  static bool keep_values(Waiting& run, const std::vector<Field>& fields) {
    bool is_settled = true;
    for (int number = 0; number < int(run.arguments.size()); ++number) {
      Argument& argument = run.arguments[number];
      const auto is_in = [&](const Field& field) { return !(field.bytes() & range_of(argument)).empty(); };
      const auto is_total = [&](const Reduction& each) { return each.access.variable == number; };
      const List<Reduction>& reductions = run.loop->link.reductions;
      if (std::any_of(fields.begin(), fields.end(), is_in) ||
          std::any_of(reductions.begin(), reductions.end(), is_total))
        continue;
      if (argument.end - argument.begin > most_kept_bytes) {
        is_settled &= argument.is_hidden;
      } else if (argument.begin < argument.end) {
        touch(argument, Touch::reads);
        char* const copy = run.kept.emplace_back(argument.begin, argument.end).data();
        argument.base = copy + (argument.base - argument.begin);
        argument.end = copy + (argument.end - argument.begin);
        argument.begin = copy;
        argument.is_hidden = argument.is_padded = false;
      }
    }
    return is_settled;
  }

  // The same memory may come back in another shape.
  void make_room_for(const Field& field) {
    const auto clashes = [&](const Field& known) {
      return !(known.bytes() & field.bytes()).empty() && !known.is_like(field);
    };
    if (std::none_of(chain_.fields.begin(), chain_.fields.end(), clashes) && !homes_.clashes_with(field)) return;
    finish();
    bring_home(field.bytes());
    homes_.forget(field.bytes());
  }

  // Another design costs as much as many loops. So unless one for chains is there, or can stay for good, chains must
  // first have shown that they would have paid for the change, and for the change back.
  bool should_chain(const Chain& chain, const std::vector<Waiting>& runs) {
    const Design* const loaded = npu::loaded_design();
    const bool is_there = loaded && loaded->chain_bytes;
    const bool can_stay = chain.link(0).has_all;
    double alone = 0, chained = chip::rates::launch;
    const Design *own = loaded, *shared = is_there ? loaded : chain.link(0).design;
    for (size_t loop = 0; loop < chain.loops(); ++loop)
      alone += chain.cycles_alone(loop) + change(own, own_design(runs[loop]));
    for (size_t loop = 0; loop < chain.loops();) {
      const std::optional<Stretch> pass = next_pass(chain, loop);
      chained += pass ? pass->cycles : chain.cycles_alone(loop) + chip::rates::launch;
      chained += change(shared, pass ? chain.link(loop).design : own_design(runs[loop]));
      loop = pass ? pass->end : loop + 1;
    }
    // A loop's own design was planned with more care. But if chains will follow, starting with theirs saves a change.
    if (chain.loops() == 1 && !is_there) chained *= can_stay && !loaded ? 1 / doubt : doubt;
    if (chained >= alone) return false;
    forgone_ += alone - chained;
    return is_there || !loaded || (can_stay && chain.loops() > 1) || forgone_ >= 2.0 * chip::rates::reconfiguration;
  }

  static double change(const Design*& loaded, const Design* next) {
    const Design* const before = std::exchange(loaded, next);
    return before && before != next ? chip::rates::reconfiguration : 0;
  }

  static const Design* own_design(const Waiting& run) { return run.loop->graphs.begin()->design; }

  // Runs the loops from `first` on, for as long as they have one design and fit. Gives the first that is left.
  size_t run_chained(const Chain& chain, const std::vector<Waiting>& runs, size_t first) {
    const Design& design = *chain.link(first).design;
    const Waiting& last = runs.back();
    const Call call(last.loop->nest, last.arguments.data());
    Batch batch(design, homes_);
    is_stuck_ = false;
    while (first < runs.size() && chain.link(first).design == &design) {
      const std::optional<Stretch> pass = next_pass(chain, first);
      if (!pass) break;
      Payers payers;
      for (size_t loop = first; loop < pass->end; ++loop)
        payers.emplace_back(runs[loop].place, chain.cycles_alone(loop) - chip::rates::launch);
      const Pass made = chain.pass(first, pass->end);
      if (batch.add(made, payers, &call)) {
        first = pass->end;
        last_place_ = payers[0].first;
        last_design_ = &design;
      } else if ((is_stuck_ = cycles_of(made, design).has_value())) {
        break;
      }
    }
    batch.submit();
    for (const auto& [reduction, words] : batch.shares) {
      const Variable& variable = call.variable(reduction->access);
      char* const total = call.element(reduction->access, {});
      touch(total, variable.bytes, Touch::writes);
      combine(variable, reduction->combiner, &words, total);
    }
    return first;
  }

  void run_by_itself(const Waiting& run) {
    bring_home(everywhere);
    Call call(run.loop->nest, run.arguments.data());
    Usage usage = {};
    usage.place = run.place;
    run_alone(*run.loop, call, usage);
    record_deferred_work(run.place, usage);
  }

  void bring_home(Range range) {
    const std::vector<Field> fields = homes_.away(range);
    if (fields.empty()) return;
    Batch batch(*last_design_, homes_);
    for (const Field& field : fields) batch.bring_home(field, last_place_);
    batch.submit();
  }

  Chain chain_;
  std::vector<Waiting> waiting_;
  Addresses used_, written_;  // by those
  Homes homes_;
  double forgone_ = 0;  // the cycles that chains would have saved, since a loop ran that cannot be in one
  bool is_stuck_ = false;
  const Design* last_design_ = nullptr;
  const char* last_place_ = nullptr;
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
