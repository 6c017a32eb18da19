// Runs one loop of a region on the device, or says that its Fortran text has to run, wholly or in part.
#include <cfenv>
#include <map>
#include <utility>

#include "cpu/turns.h"
#include "launch/arguments.h"
#include "launch/check.h"
#include "device.h"
#include "elements.h"
#include "fortlift_chip.h"
#include "launch/guards.h"
#include "launch/passing_copies.h"
#include "report/copies.h"
#include "report/records.h"
#include "report/report.h"
#include "launch/split.h"
#include "launch/team.h"
#include "launch/worth.h"
#include "cpu/view.h"

namespace fortlift {
namespace {

// What the earlier runs of a loop have shown. The device's lock guards it.
CpuShare& share_of(DeviceLoop* loop) {
  static auto& shares = *new std::map<DeviceLoop*, CpuShare>;
  return shares[loop];
}

// The runtime's own arithmetic must not show in the program's floating-point exception flags.
struct KeptFlags {
  std::fexcept_t flags;
  KeptFlags() { std::fegetexceptflag(&flags, FE_ALL_EXCEPT); }
  ~KeptFlags() { std::fesetexceptflag(&flags, FE_ALL_EXCEPT); }
};

struct Launch {
  const char* place;
  const char* device;
  DeviceLoop* loop;
  std::vector<Item> items;
  bool has_sections = false;  // the running text has been given only the mapped part of an argument
};

// A loop that the device and the CPU are both at work on.
struct Together {
  Launch launch;
  std::optional<Arguments> arguments;
  std::optional<Split> split;
};

// What is kept between a launch that is being checked and the end of its text.
struct Checked {
  const char* place = nullptr;
  std::vector<Output> outputs;
  bool fused = false;  // then its text is several loops, which must all run on the CPU
  int offers = 0;      // how many offered loops its text is inside; they are a part of it, and run on the CPU too
};

thread_local Together* together = nullptr;
thread_local bool whole_text_due = false;  // the loop is left to the CPU, as a single piece
thread_local Checked checked;
thread_local std::vector<const char*> fused_places;

Launch take_launch(const Construct& region, const char* place, const char* device, DeviceLoop* loop) {
  Launch launch{place, device, loop, take_items()};
  for (Item& item : launch.items) {
    if (region.is_in_text && region.view) launch.has_sections |= region.view->restore_address(item);
    if (item.has(written) && !item.has(temporary)) record_change_on_device(item.span);
  }
  return launch;
}

void note_run(const Launch& launch, const Usage& usage, const Mixture& mixture) {
  record_device_run(launch.place, launch.device, usage);
  record_mixture(launch.place, mixture);
}

// Gives the reason if the device cannot run it.
std::string run_on_device(const Construct& region, const Launch& launch, bool must_defer) {
  const Arguments arguments(region, launch.items);
  if (!arguments.refusal.empty()) return arguments.refusal;
  std::vector<Output> outputs = checking() ? save_outputs(launch.items, arguments) : std::vector<Output>();
  Usage usage = {};
  if (!region.is_in_text) (checking() ? usage.checked_place : usage.place) = launch.place;
  usage.must_defer = must_defer;
  const DeviceWatch watch;
  if (const char* reason = arguments.run(launch.loop, usage)) return reason;
  Mixture device_alone = {};
  if (usage.launches) device_alone.seconds = device_alone.device_seconds = watch.seconds(usage);
  note_run(launch, usage, device_alone);
  if (region.is_in_text && reporting()) record_run_alone(launch.place, {"shared_region", decoded(region.place), ""});
  if (!checking()) return {};
  undo_outputs(outputs);
  checked = {launch.place, std::move(outputs)};
  return {};
}

void finish_together(const Together& run) {
  run.arguments->combine_reductions(run.launch.items);
  note_run(run.launch, run.split->usage, run.split->mixture);
}

// As run_on_device, but it leaves the device at work, and sets `together`, if the CPU is to take a part.
std::string start_together(const Construct& region, const Launch& launch) {
  std::unique_ptr<Together> run(new Together{launch, {}, {}});
  std::vector<bool> reduced;
  for (const Item& item : launch.items) reduced.push_back(item.combiner != Combiner::none);
  Arguments& arguments = run->arguments.emplace(region, launch.items);
  if (!arguments.refusal.empty()) return arguments.refusal;
  arguments.separate_reductions(launch.items);
  Split& split = run->split.emplace(share_of(launch.loop), launch.loop, arguments, reduced);
  if (!split.start()) {
    if (split.refusal) return split.refusal;
    finish_together(*run);
    return {};
  }
  together = run.release();
  return {};
}

// What becomes of a loop that the CPU is to share, unless the back end defers it and shares out the work itself.
enum class Sharing { none, split, refusal };

// Gives the reason if the device runs no part of it.
std::string offer(Construct& region, const Launch& launch, Sharing sharing) {
  if (const char* reason = foreign_arithmetic()) return reason;
  const KeptFlags flags;
  const Occasion occasion("host_data", launch.place);
  if (sharing != Sharing::none) {
    const std::string refusal = region.is_in_text ? not_deferred : run_on_device(region, launch, /*must_defer=*/true);
    if (refusal != not_deferred || sharing == Sharing::refusal) return refusal;
  }
  const bool splits = sharing == Sharing::split;
  // Where the text runs too, both must find the data in the same place.
  if (region.is_separate && (splits || checking())) view_of(region);
  // A thread that starts just as its side is paused would miss that, unless it waits for others as OpenMP's do.
  if (splits && !Turns::have_begun()) return start_together(region, launch);
  return run_on_device(region, launch, /*must_defer=*/false);
}

// For a loop that no directive has sent to the device. Gives whether it stays away because it would not pay.
// `is_alone` says that no other thread is at work.
bool run_if_worthwhile(Construct& region, const Launch& launch, int cpu_cores, bool is_alone, std::string& refusal) {
  const KeptFlags flags;
  PassingCopies copies(region, launch.place, launch.items);
  if (checking() && !is_alone && !copies.is_needless()) {
    refusal = "other threads may change its arrays meanwhile, so it cannot be checked";
    return false;
  }
  const bool is_required = region.terms == Construct::Terms::required || offload_policy() == Policy::mandatory;
  if (!is_required && !checking() && !copies.is_needless()) {
    refusal = why_not_worth(launch.loop, Arguments(region, launch.items), copies.seconds(), cpu_cores);
    if (!refusal.empty()) return true;
  }
  // A check runs the text too, which knows nothing of the copies.
  refusal = offer(checking() ? region : copies.make(region), launch, Sharing::none);
  return false;
}

// The guard may have found that the loop goes beyond a mapped section, where the text must then find the host's data.
void prepare_for_refused(Construct& region, const Launch& launch, const std::string& refusal) {
  if (!region.is_separate || refusal.find(overrun_words) == std::string::npos) return;
  if (launch.has_sections) fail("%s: %s", decoded(launch.place).c_str(), refusal.c_str());
  if (region.is_in_text) return;
  region.view.reset();
  view_of(region, View::Sections::overrun);
}

bool wants_cpu_share(Index may_split) { return may_split && cpu_share_asked() && !checking(); }

void finish_check() {
  if (checked.offers) {
    --checked.offers;
    return;
  }
  if (checked.place) compare_outputs(checked.place, checked.outputs);
  checked = {};
}

}  // namespace

extern "C" {

// The loop's arguments have just been described. Returns whether its text has to run.
bool fortlift_launch(const char* place, const char* device, DeviceLoop* loop, Index may_split) {
  Construct& region = *current_construct();
  const Launch launch = take_launch(region, place, device, loop);
  if (region.launched_ahead > 0) {
    --region.launched_ahead;
    return false;
  }
  if (checked.place && !checked.fused && region.terms != Construct::Terms::sent) {
    ++checked.offers;
  } else if (region.why_host) {
    record_host_run(place, region.why_host, /*say_so=*/false);
  } else if (!checked.fused) {
    const bool splits = wants_cpu_share(may_split) && can_separate_reductions(launch.items);
    std::string refusal;
    bool is_expected = false;
    if (region.terms == Construct::Terms::sent) {
      refusal = offer(region, launch, splits ? Sharing::split : Sharing::none);
    } else {
      is_expected = run_if_worthwhile(region, launch, /*cpu_cores=*/1, !omp_in_parallel(), refusal);
    }
    region.text_is_due = false;
    if (refusal.empty() && !checking()) return together != nullptr;
    if (!refusal.empty()) {
      prepare_for_refused(region, launch, refusal);
      record_host_run(place, refusal, /*say_so=*/!is_expected);
    }
  }
  region.text_is_due = !region.is_in_text;
  whole_text_due = true;
  return true;
}

// As fortlift_launch, for work that the CPU's threads share out. It is in no region, and uses the host's data.
bool fortlift_offer(const char* place, const char* device, DeviceLoop* loop, Index is_team, Index is_required) {
  const Launch launch{place, device, loop, take_items()};
  const bool is_in_a_check = checked.place;
  checked.offers += is_in_a_check;
  const auto lead = [&](bool is_alike) {
    if (is_in_a_check) return true;
    Construct region{place, why_on_host(place, omp_get_default_device())};
    region.terms = is_required ? Construct::Terms::required : Construct::Terms::offered;
    std::string refusal = region.why_host ? region.why_host : is_alike ? "" : "its threads each have data of their own";
    bool is_expected = region.why_host;
    if (refusal.empty()) {
      const DeviceLock lock;
      const bool is_alone = omp_get_active_level() == (is_team && omp_get_num_threads() > 1);
      is_expected = run_if_worthwhile(region, launch, chip::assumed_cpu::cores, is_alone, refusal);
    }
    if (!refusal.empty()) record_host_run(place, refusal, /*say_so=*/!is_expected);
    return !refusal.empty() || checking();
  };
  return is_team ? decide_for_team(launch.items, lead) : lead(true);
}

// Follows the text of such work.
void fortlift_ran_offer(Index is_team) {
  if (!checking()) return;
  if (is_team) wait_for_team();
  finish_check();
  if (is_team) wait_for_team();
}

// Whether the text of a loop that may split has to run once more, and how many iterations it leaves out at each end.
bool fortlift_piece(void* before, void* after, Index bytes) {
  const std::optional<Piece> piece = together ? together->split->next() : std::nullopt;
  store_integer(before, bytes, piece ? piece->begin : 0);
  store_integer(after, bytes, piece ? together->split->mixture.iterations - piece->end : 0);
  if (!together) return std::exchange(whole_text_due, false);
  if (piece) return true;
  finish_together(*together);
  delete std::exchange(together, nullptr);
  return false;
}

// Follows a loop's text.
void fortlift_ran() {
  whole_text_due = false;
  if (!checked.fused) finish_check();
}

// Names a loop that is fused into the next one launched.
void fortlift_fused(const char* place) { fused_places.push_back(place); }

// Returns whether the loops have to be launched one by one: if a guard fails, or so that each may split.
bool fortlift_launch_fused(const char* place, const char* device, DeviceLoop* loop, Index may_split) {
  Construct& region = *current_construct();
  const Launch launch = take_launch(region, place, device, loop);
  const std::vector<const char*> others = std::exchange(fused_places, {});
  if (region.launched_ahead > 0) return true;
  const Sharing sharing = wants_cpu_share(may_split) ? Sharing::refusal : Sharing::none;
  if (region.why_host || !offer(region, launch, sharing).empty()) return true;
  for (const char* other : others) record_fused_run(other, device, place);
  if (!checking()) return false;
  checked.fused = true;
  return true;
}

void fortlift_ran_fused() { finish_check(); }

// A region whose text only launches loops tries to defer each before it, since to enter the text would make them run.
bool fortlift_is_ahead() {
  Construct& region = *current_construct();
  return region.is_ahead = region.is_ahead && !region.why_host && !checking();
}

void fortlift_launch_ahead(const char* place, const char* device, DeviceLoop* loop) {
  Construct& region = *current_construct();
  region.is_ahead = offer(region, take_launch(region, place, device, loop), Sharing::refusal).empty();
  region.launched_ahead += region.is_ahead;
}

bool fortlift_needs_text() {
  Construct& region = *current_construct();
  return region.text_is_due = !region.is_ahead;
}

// Precedes a loop that has no device code. If every thread of every team comes by, only the first counts.
void fortlift_count(const char* place, const char* reason, Index every_thread) {
  if (every_thread && (omp_get_thread_num() != 0 || omp_get_team_num() != 0)) return;
  record_host_run(place, decoded(reason), /*say_so=*/false);
}

}  // extern "C"
}  // namespace fortlift
