// What the target directives become. Each is fortlift_open, a description of its items, and one of the calls here.
#include "construct.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "device.h"
#include "mapping.h"
#include "view.h"

namespace fortlift {
namespace {

thread_local std::vector<Construct> constructs;

// Which part of a region calls a procedure, and so may use data that it does not name. host/target.py has the same.
enum class Calls : Index { none, in_device_loops, on_cpu };

// Programs free data without unmapping it. Large blocks then leave the address space, and must not be touched.
bool still_exists(const Span& span) {
  const auto page = static_cast<std::uintptr_t>(sysconf(_SC_PAGESIZE));
  char* first = span.begin - reinterpret_cast<std::uintptr_t>(span.begin) % page;
  return msync(first, span.end - first, MS_ASYNC) == 0;
}

// What a procedure called from the region might use. Another thread's own data is in use by that thread.
Entries reachable_by_calls(const Construct& region) {
  Entries private_entries, reachable;
  for (const Item& item : region.items) {
    if (!item.has(firstprivate)) continue;
    for (const auto& entry : overlapping(item.span)) private_entries.push_back(entry);
  }
  for (const auto& entry : all_entries()) {
    bool ours = entry->shared || entry->permanent || pthread_equal(entry->maker, pthread_self());
    if (ours && !holds(private_entries, entry) && still_exists(entry->span)) reachable.push_back(entry);
  }
  return reachable;
}

std::shared_ptr<Entry> entry_with_all_of(const Item& item) {
  Entries found = overlapping(item.span);
  return found.size() == 1 && found[0]->span.contains(item.span) ? found[0] : nullptr;
}

enum class Which { needed, all };

void expose_items(Construct& construct, Which which) {
  for (const Item& item : construct.items) {
    if (item.has(not_device_data)) continue;
    if (which == Which::all || item.has(exposed)) expose(construct, overlapping(item.span));
    if (item.has(viewed) && !entry_with_all_of(item)) expose(construct, pieces_of(construct, item));
  }
}

// `separate` says whether the region has device copies.
void offer_region_views(const Construct& region, bool separate) {
  std::vector<Argument> views;
  for (const Item& item : region.items) {
    if (!item.has(viewed)) continue;
    const auto entry = separate ? entry_with_all_of(item) : nullptr;
    views.push_back(view_of(item, entry ? entry->on_device(item.array.base) : item.array.base));
  }
  offer_views(std::move(views));
}

void hide_all(Construct& construct) {
  for (const auto& entry : construct.exposed) entry->hide();
}

// Those arrays whose private copy, as gfortran makes it, shares the original's storage.
void save_firstprivates(Construct& region) {
  for (const Item& item : region.items) {
    if (!item.has(restore)) continue;
    region.saved.emplace_back(item.span, "");
    item.span.each_run([&](char* first, Index bytes) { region.saved.back().second.append(first, bytes); });
  }
}

void restore_firstprivates(const Construct& region) {
  for (const auto& [span, bytes_before] : region.saved) {
    const char* before = bytes_before.data();
    span.each_run([&](char* first, Index bytes) {
      if (std::memcmp(first, before, bytes) != 0) std::memcpy(first, before, bytes);
      before += bytes;
    });
  }
}

// Takes the items that were described. Returns whether they need device copies.
bool gather(Construct& construct) {
  construct.items = take_items();
  return !construct.why_host && !unified_memory();
}

// For a directive without a region.
template <class Action>
void perform(Action action) {
  if (Construct& construct = constructs.back(); gather(construct)) {
    DeviceLock lock;
    action(construct);
  }
  constructs.pop_back();
}

const char* why_host(const char* place, Index device, bool wanted) {
  if (!wanted) return "its if clause was false";
  if (offload_policy() == Policy::disabled) return "OMP_TARGET_OFFLOAD is disabled";
  if (inside_region()) return "it was reached from another target region";
  if (is_device(device)) return nullptr;
  if (is_host(device)) return "the host was chosen as its device";
  if (offload_policy() == Policy::mandatory) {
    fail("%s: there is no device %lld, and OMP_TARGET_OFFLOAD is mandatory", decoded(place).c_str(),
         static_cast<long long>(device));
  }
  return "the device that was chosen does not exist";
}

}  // namespace

Construct& current_construct() { return constructs.back(); }

Entries pieces_of(const Construct& region, const Item& variable) {
  Entries found = overlapping(variable.span), named;
  if (found.size() < 2) return found;
  for (const auto& entry : found) {
    for (const Item& item : region.items) {
      if (item.has(implicit | lookup | not_device_data) || !entry->span.overlaps(item.span)) continue;
      named.push_back(entry);
      break;
    }
  }
  return named.empty() ? found : named;
}

void expose(Construct& construct, const Entries& entries) {
  for (const auto& entry : entries) {
    if (holds(construct.exposed, entry)) continue;
    entry->expose();
    construct.exposed.push_back(entry);
  }
}

void suspend(Construct& region, const std::shared_ptr<Entry>& entry) {
  const auto found = std::find(region.exposed.begin(), region.exposed.end(), entry);
  if (found == region.exposed.end()) return;
  region.exposed.erase(found);
  region.suspended.push_back(entry);
  entry->hide();
}

void resume(Construct& region) { expose(region, std::exchange(region.suspended, {})); }

void expose_region(Construct& region) {
  resume(region);
  if (region.why_host || unified_memory() || std::exchange(region.all_exposed, true)) return;
  expose_items(region, Which::all);
  if (region.calls_out) expose(region, reachable_by_calls(region));
}

extern "C" {

Index fortlift_default_device() { return default_device(); }

void fortlift_open(const char* place, Index device, Index wanted) {
  constructs.emplace_back();
  constructs.back().place = place;
  constructs.back().why_host = why_host(place, device, wanted);
}

void fortlift_enter_data() { perform(map_items); }
void fortlift_exit_data() { perform(unmap_items); }

void fortlift_update() {
  perform([](Construct& construct) {
    for (const Item& item : construct.items) {
      Entries found = overlapping(item.span);
      if (!item.span.empty()) check_present(construct, item, found);
      Direction direction = item.has(to) ? Direction::to_device : Direction::to_host;
      for (const auto& entry : found) entry->transfer(item.span, direction);
    }
  });
}

// The items are `declare target` variables, on the device for good with the values that they have now.
void fortlift_declare() {
  std::vector<Item> items = take_items();
  if (offload_policy() == Policy::disabled || unified_memory() || inside_region()) return;
  DeviceLock lock;
  for (const Item& item : items) {
    if (!item.span.empty() && overlapping(item.span).empty()) create(item)->permanent = true;
  }
}

// For use_device_addr, the host's addresses serve as the device's: its items are exposed.
void fortlift_begin_data() {
  Construct& construct = constructs.back();
  if (!gather(construct)) return;
  DeviceLock lock;
  map_items(construct);
  expose_items(construct, Which::needed);
}

void fortlift_end_data() {
  if (Construct& construct = constructs.back(); !construct.why_host && !unified_memory()) {
    DeviceLock lock;
    hide_all(construct);
    unmap_items(construct);
  }
  constructs.pop_back();
}

void fortlift_begin_target(Calls calls) {
  Construct& region = constructs.back();
  bool separate = gather(region);
  if (!region.why_host) lock_device();
  enter_region(!region.why_host);
  save_firstprivates(region);
  if (separate) {
    region.calls_out = calls != Calls::none;
    map_items(region);
    if (calls == Calls::on_cpu) {
      expose_region(region);
    } else {
      expose_items(region, Which::needed);
    }
  }
  offer_region_views(region, separate);
}

void fortlift_end_target() {
  Construct& region = constructs.back();
  restore_firstprivates(region);
  const bool on_device = !region.why_host;
  if (on_device && !unified_memory()) {
    hide_all(region);
    unmap_items(region);
  }
  constructs.pop_back();
  leave_region(on_device);
  if (on_device) unlock_device();
}

}  // extern "C"
}  // namespace fortlift
