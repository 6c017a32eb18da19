#include "chain/queue.h"

#include <cfenv>

#include "arena.h"
#include "chain/record.h"
#include "chain/rehearsal.h"

namespace fortlift::aie::chain {
namespace {

Deferrals& deferrals() {
  static Deferrals& the_only = *new Deferrals(Runner::Choice::the_faster);
  return the_only;
}

Rehearsal& rehearsal() {
  static Rehearsal& the_only = *new Rehearsal;
  return the_only;
}

// The program may be anywhere when the work falls due, so its floating-point state must neither bear on it nor change.
template <typename Work>
void with_deferrals(Work work) try {
  if (deferrals().is_idle && rehearsal().is_idle) return;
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

bool defer(const Loop& loop, const Call& call, const Usage& usage) {
  if (usage.checked_place) rehearsal().add(loop, call, usage.checked_place);
  if (usage.place && loop.link.design && deferrals().add(loop, call, usage.place)) return true;
  if (usage.must_defer) return false;
  if (usage.place) record_refusal(loop, call, usage.place);
  const Occasion occasion("loop", usage.place);
  deferrals().make_way();
  return false;
}

}  // namespace fortlift::aie::chain

char* fortlift_allocate_for_dma(fortlift::Index bytes) { return fortlift::aie::arena::allocate(bytes); }

bool fortlift_release_from_dma(char* memory) {
  using namespace fortlift::aie;
  chain::with_deferrals([&](auto& queue) {
    const fortlift::Range range = arena::allocation_at(memory);
    chain::rehearsal().end_if_it_has(range);
    queue.before_release(range);
  });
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
  chain::with_deferrals([&](auto& queue) {
    chain::rehearsal().end_if_it_has(range);
    range = queue.before_cpu_anywhere(range, how);
  });
  arena::before_cpu(range, how);
  bytes = range.end - range.begin;
  return fortlift::pointer_to(range.begin);
}

void fortlift_finish_on_device() {
  fortlift::aie::chain::with_deferrals([](auto& queue) { queue.finish_and_settle(); });
}
