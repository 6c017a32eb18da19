// What the target directives become. Each is fortlift_open, a description of its items, and one of the calls here.
#include "data/construct.h"

#include <algorithm>
#include <deque>

#include "data/computed.h"
#include "device.h"
#include "data/mapping.h"
#include "cpu/reach.h"

namespace fortlift {
namespace {

thread_local std::deque<Construct> constructs;
Index regions = 0, calling_region = 0;

// Carries out a directive that has no region.
template <class Action>
void perform(Action action) {
  Construct& construct = constructs.back();
  construct.items = take_items();
  if (construct.is_separate) {
    add_components(construct);
    action(construct);
  }
  if (!construct.why_host) unlock_device();
  constructs.pop_back();
}

// An assumed-size array may be mapped from any subscript on, so it goes by the region's own item. So does a variable
// of which use_device_addr names a section.
const Span& span_to_seek(const Construct& region, const Item& variable) {
  if (!variable.assumed_size && region.reach) return variable.span;
  const std::string name = decoded(variable.name) + "(";
  for (const Item& item : region.items) {
    if (decoded(item.name).rfind(name, 0) == 0) return item.span;
  }
  return variable.span;
}

}  // namespace

const char* why_on_host(const char* place, Index device) {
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

Construct* current_construct() { return constructs.empty() ? nullptr : &constructs.back(); }

Index regions_begun() { return regions; }
Index last_calling_region() { return calling_region; }

Entries pieces_of(const Construct& region, const Item& variable) {
  if (!region.is_separate) return {};
  const Span& span = span_to_seek(region, variable);
  if (span.empty()) return {};
  if (const auto whole = holder_of(span, overlapping(Span::of_bytes(span.begin, 1)))) return {whole};
  Entries meant;
  for (const Item& item : region.items) {
    if (item.has(implicit | lookup | firstprivate) || !item.span.overlaps(span)) continue;
    for (const auto& entry : overlapping(item.span)) {
      if (entry->span.overlaps(span) && !std::count(meant.begin(), meant.end(), entry)) meant.push_back(entry);
    }
  }
  return meant.empty() ? overlapping(span) : meant;
}

extern "C" {

Index fortlift_default_device() { return omp_get_default_device(); }

// The lock is taken before the items are described, since another thread's region may have changed their descriptors.
void fortlift_open(const char* place, Index device, Index wanted) {
  Construct& construct = constructs.emplace_back();
  construct.place = place;
  construct.why_host = wanted ? why_on_host(place, device) : "its if clause was false";
  construct.is_separate = !construct.why_host && !unified_memory();
  if (!construct.why_host) lock_device();
}

void fortlift_offered(Index is_required) {
  constructs.back().terms = is_required ? Construct::Terms::required : Construct::Terms::offered;
}

bool fortlift_is_separate() { return constructs.back().is_separate; }

void fortlift_enter_data() { perform(map_items); }
void fortlift_exit_data() { perform(unmap_items); }
void fortlift_update() { perform(update_items); }

// The items are `declare target` variables, on the device for good with the values that they have now.
// A module's come before the program starts, when it is not yet known whether it has a region.
void fortlift_declare() {
  const std::vector<Item> items = take_items();
  if (offload_policy() == Policy::disabled || inside_region()) return;
  DeviceLock lock;
  for (const Item& item : items) {
    if (item.span.empty()) continue;
    if (overlapping(item.span).empty()) {
      const auto entry = add_entry(item.span);
      entry->permanent = true;
      entry->transfer(item.span, Direction::to_device);
    }
    if (*item.name != '$') remember_static(item);
  }
}

void fortlift_begin_data() {
  Construct& construct = constructs.back();
  construct.items = take_items();
  if (construct.is_separate) {
    add_components(construct);
    map_items(construct);
    for (const Item& item : construct.items) {
      if (!item.has(exposed)) continue;
      for (const auto& entry : overlapping(item.span)) construct.exposed.emplace_back(entry)->expose();
      // The block may hold a barrier, so the other threads cannot be kept from the device for so long.
      if (!construct.exposed.empty() && omp_in_parallel()) {
        fail(
            "%s: gfortran cannot give one thread the device address of %s; pass it to a procedure as a plain array, "
            "and put the directive there",
            decoded(construct.place).c_str(), decoded(item.name).c_str());
      }
    }
  }
  if (!construct.why_host) unlock_device();
}

void fortlift_end_data() {
  if (Construct& construct = constructs.back(); construct.is_separate) {
    DeviceLock lock;
    for (const auto& entry : construct.exposed) entry->hide();
    unmap_items(construct);
  }
  constructs.pop_back();
}

void fortlift_begin_target(const char* reach) {
  Construct& region = constructs.back();
  region.items = take_items();
  region.reach = reach;
  region.text_is_due = true;
  if (!region.is_separate) return;
  for (Item& item : region.items) {
    // To hold components that are all there once more would change nothing, and cost time for each.
    const auto holder = item.has(deep) && !item.has(always) ? holder_of(item.span, overlapping(item.span)) : nullptr;
    if (holder && holder->has_components && !holder->may_have_more) item.roles &= ~deep;
    if (item.has(assigned)) note_assigned_on_device(item);
  }
  add_components(region);
  map_items(region);
  ++regions;
  if (*reach != '$') calling_region = regions;
}

void fortlift_end_target() {
  Construct& region = constructs.back();
  if (region.text_is_due) {
    fail("%s: this region did not get the device's data; link it with fortlift-fc", decoded(region.place).c_str());
  }
  region.view.reset();
  if (region.is_separate) unmap_items(region);
  if (!region.why_host) unlock_device();
  constructs.pop_back();
}

}  // extern "C"
}  // namespace fortlift
