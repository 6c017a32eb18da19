// Runs one loop of a region on the device, or says that its Fortran text has to run, wholly or in part.
#include <map>
#include <utility>

#include "arguments.h"
#include "check.h"
#include "device.h"
#include "elements.h"
#include "report.h"
#include "split.h"
#include "view.h"

namespace fortlift {
namespace {

// Changing places with a device copy takes about as long as staging an eighth of it.
constexpr Index staging_to_exchange = 8;

// What the earlier runs of a loop have shown. The device's lock guards it.
struct History {
  CpuShare share;
  Index traffic = -1;  // bytes, in the last run on the device
};

History& history_of(DeviceLoop* loop) {
  static auto& histories = *new std::map<DeviceLoop*, History>;
  return histories[loop];
}

struct Launch {
  const char* place;
  const char* device;
  DeviceLoop* loop;
  std::vector<Item> items;
};

// A loop that the device and the CPU are both at work on.
struct Together {
  Launch launch;
  Entries exposed;
  std::optional<Arguments> arguments;
  std::optional<Split> split;

  ~Together() {
    for (const auto& entry : exposed) entry->hide();
  }
};

// Between a launch that is being checked and the end of its text.
struct Checked {
  const char* place = nullptr;
  std::vector<Output> outputs;
  bool fused = false;  // then its text is several loops, which must all run on the CPU
};

thread_local Together* together = nullptr;
thread_local bool whole_text_due = false;  // the loop is left to the CPU, as a single piece
thread_local Checked checked;
thread_local std::vector<const char*> fused_places;

// DMA cannot reach an array that statements on the CPU have at its host address, so it goes back if that pays.
void return_arrays(Construct& region, const Launch& launch) {
  const Index traffic = history_of(launch.loop).traffic;
  if (region.exposed.empty() || checking()) return;
  for (const Item& item : launch.items) {
    if (item.array.rank == 0) continue;
    for (const auto& entry : entries_for(region, item)) {
      if (traffic < 0 || traffic * staging_to_exchange >= entry->span.end - entry->span.begin) suspend(region, entry);
    }
  }
}

void note_run(const Launch& launch, const Usage& usage, const Mixture& mixture) {
  record_device_run(launch.place, launch.device, usage);
  record_mixture(launch.place, mixture);
  if (usage.launches) history_of(launch.loop).traffic = usage.bytes_in + usage.bytes_out;
}

// Gives the reason if the device cannot run it.
std::string run_on_device(const Construct& region, const Launch& launch) {
  const Arguments arguments(region, launch.items);
  if (!arguments.refusal.empty()) return arguments.refusal;
  std::vector<Output> outputs = checking() ? save_outputs(launch.items, arguments.on_device) : std::vector<Output>();
  Usage usage = {};
  const double started = seconds_now();
  if (const char* reason = launch.loop(arguments.on_device.data(), &usage)) return reason;
  Mixture device_alone = {};
  device_alone.seconds = device_alone.device_seconds = device_seconds(usage, started);
  note_run(launch, usage, device_alone);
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
  std::unique_ptr<Together> run(new Together{launch, {}, {}, {}});
  std::vector<bool> reduced;
  for (const Item& item : launch.items) {
    reduced.push_back(item.combiner != Combiner::none);
    if (item.has(viewed)) continue;
    for (const auto& entry : entries_for(region, item)) {
      entry->expose();
      run->exposed.push_back(entry);
    }
  }
  Arguments& arguments = run->arguments.emplace(region, launch.items);
  if (!arguments.refusal.empty()) return arguments.refusal;
  arguments.separate_reductions(launch.items);
  Split& split = run->split.emplace(history_of(launch.loop).share, launch.loop, arguments.on_device.data(), reduced);
  if (!split.start()) {
    if (split.refusal) return split.refusal;
    finish_together(*run);
    return {};
  }
  std::vector<Argument> views;
  for (std::size_t i = 0; i < launch.items.size(); ++i) {
    views.push_back(view_of(launch.items[i], arguments.on_device[i].base));
  }
  offer_views(std::move(views));
  together = run.release();
  return {};
}

// Readies the loop's text to run all its iterations, at the host's addresses.
void leave_to_cpu(Construct& region, const Launch& launch) {
  std::vector<Argument> views;
  for (const Item& item : launch.items) views.push_back(view_of(item, item.array.base));
  offer_views(std::move(views));
  whole_text_due = true;
  if (region.why_host) return;
  expose_region(region);
  for (const Item& item : launch.items) expose(region, entries_for(region, item));
}

bool wants_cpu_share(Index may_split) { return may_split && cpu_share_asked() && !checking(); }

void finish_check() {
  if (checked.place) compare_outputs(checked.place, checked.outputs);
  checked = {};
}

}  // namespace

extern "C" {

// The loop's arguments have just been described. Returns whether its text has to run.
bool fortlift_launch(const char* place, const char* device, DeviceLoop* loop, Index may_split) {
  Construct& region = current_construct();
  const Launch launch{place, device, loop, take_items()};
  if (region.why_host) {
    record_host_run(place, region.why_host, /*say_so=*/false);
  } else if (!checked.fused) {
    return_arrays(region, launch);
    const bool splits = wants_cpu_share(may_split) && can_separate_reductions(launch.items);
    const std::string refusal = splits ? start_together(region, launch) : run_on_device(region, launch);
    if (refusal.empty() && !checking()) return together != nullptr;
    if (!refusal.empty()) record_host_run(place, refusal, /*say_so=*/true);
  }
  leave_to_cpu(region, launch);
  return true;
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
  end_views();
  if (!checked.fused) finish_check();
}

// Names a loop that is fused into the next one launched.
void fortlift_fused(const char* place) { fused_places.push_back(place); }

// Returns whether the loops have to be launched one by one: if a guard fails, or so that each may split.
bool fortlift_launch_fused(const char* place, const char* device, DeviceLoop* loop, Index may_split) {
  Construct& region = current_construct();
  const Launch launch{place, device, loop, take_items()};
  const std::vector<const char*> others = std::exchange(fused_places, {});
  if (region.why_host || wants_cpu_share(may_split)) return true;
  return_arrays(region, launch);
  if (!run_on_device(region, launch).empty()) return true;
  for (const char* other : others) record_fused_run(other, device, place);
  if (!checking()) return false;
  checked.fused = true;
  leave_to_cpu(region, launch);
  return true;
}

void fortlift_ran_fused() { finish_check(); }

// Follows a launch if statements on the CPU come next.
void fortlift_resume() { resume(current_construct()); }

// Precedes a loop that has no device code. If every thread of every team comes by, only the first counts.
void fortlift_count(const char* place, const char* reason, Index every_thread) {
  if (every_thread && (omp_get_thread_num() != 0 || omp_get_team_num() != 0)) return;
  record_host_run(place, decoded(reason), /*say_so=*/false);
}

}  // extern "C"
}  // namespace fortlift
