#include "view.h"

#include <algorithm>
#include <cstring>
#include <set>
#include <tuple>
#include <utility>

#include "descriptor.h"
#include "elements.h"
#include "reach.h"

namespace fortlift {
namespace {

using Object = View::Object;

Object variable_object(const Item& item) {
  Object object{item, {}, {}, item.has(exposed)};
  if (item.descriptor) object.descriptor.assign(item.descriptor, descriptor_bytes(item.array.rank));
  narrow_to_pick(object.item);
  return object;
}

Object component_object(const Slot& slot, const Object& holder) {
  Object object{slot.target(holder.item), slot, std::string(slot.descriptor, slot.bytes()), holder.is_fixed};
  object.item.descriptor = slot.descriptor;
  narrow_to_pick(object.item);
  return object;
}

std::string redirected(const Object& object) {
  std::string bytes = object.descriptor;
  store(bytes.data(), load<char*>(bytes.data()) + object.shift());
  return bytes;
}

// Whether gfortran's addresses for the two could be taken for each other, before they are changed or after.
bool look_alike(const Object& a, const Object& b) {
  if (a.shift() == b.shift()) return false;
  if (a.item.has(named) && b.item.has(named) && a.item.array.base == b.item.array.base) return true;
  const Index distance = (b.item.array.base + b.shift()) - (a.item.array.base + a.shift());
  return a.is_partial && 0 <= distance && distance < a.item.element_bytes;
}

}  // namespace

View::View(const Construct& region, Sections sections) {
  collect(region);
  borrow_structures();
  Index blocks = 0;
  for (const Object& object : objects_) blocks = std::max(blocks, object.item.block);
  for (Index block = 1; block <= blocks; ++block) gather_block(block);
  expose(pointed_at_);
  for (Object& object : objects_) place(region, object, sections);
  separate_lookalikes();
  for (const Object& object : objects_) redirect(object);
  for (const Object& object : objects_) {
    if (!object.item.has(local) || !object.entry) continue;
    char* const at = object.entry->on_device(object.item.span.begin);
    overwritten_.emplace_back(at, std::string(at, object.item.span.run));
    std::memmove(at, object.entry->on_host(object.item.span.begin), object.item.span.run);
  }
}

View::~View() {
  for (auto patch = patches_.rbegin(); patch != patches_.rend(); ++patch) {
    const std::string ours = redirected(*patch->object);
    // What the text has done to a pointer or an allocatable on the device stays there.
    if (patch->is_hosts || ours.compare(0, ours.size(), patch->at, ours.size()) == 0) {
      patch->object->descriptor.copy(patch->at, ours.size());
    }
  }
  for (const auto& [at, before] : overwritten_) before.copy(at, before.size());
  for (const auto& entry : exposed_) entry->hide();
  for (const auto& [entry, before] : borrowed_) {
    // Another thread may have changed other parts meanwhile.
    const char* after = entry->on_device(entry->span.begin);
    if (before.compare(0, before.size(), after, before.size()) != 0) {
      for (std::size_t at = 0; at < before.size(); ++at) {
        if (after[at] != before[at]) entry->on_host(entry->span.begin)[at] = after[at];
      }
    }
    remove_entry(entry);
  }
}

// This reads the host's descriptors, so it comes before anything is exposed.
void View::collect(const Construct& region) {
  const Reached reached = reached_by(region.reach);
  for (const auto* items : {&region.items, &reached.items}) {
    for (const Item& item : *items) {
      if (item.span.empty()) continue;
      if (item.has(named | exposed)) objects_.push_back(variable_object(item));
      if (!item.has(address)) continue;
      item.span.each_run([&](char* first, Index bytes) {
        for (Index at = 0; at < bytes; at += sizeof(char*)) {
          for (const auto& entry : overlapping(Span::of_bytes(load<char*>(first + at), 1))) pointed_at_.push_back(entry);
        }
      });
    }
  }
  for (const auto& entry : reached.is_unbounded ? all_entries() : Entries()) {
    if (is_readable(entry->span)) pointed_at_.push_back(entry);
  }
  std::set<std::tuple<char*, char*, const Layout*, bool>> walked;  // pointers may lead round in a circle
  for (std::size_t i = 0; i < objects_.size(); ++i) {
    const Item& item = objects_[i].item;
    if (!item.layout || !walked.emplace(item.span.begin, item.span.end, item.layout, objects_[i].is_fixed).second) {
      continue;
    }
    for (const Slot& slot : slots_of(item)) {
      Object object = component_object(slot, objects_[i]);
      const bool is_doubtful = object.item.layout && slot.link->attribute == Link::pointer;
      if (!is_doubtful || is_readable(object.item.span)) objects_.push_back(std::move(object));
    }
  }
}

// A structure that is not on the device gets a copy for this region, so that the host's descriptors need not change.
void View::borrow_structures() {
  const auto is_mapped_component = [](const Object& each) {
    return each.slot.link && !each.is_fixed && !overlapping(each.item.span).empty();
  };
  if (std::none_of(objects_.begin(), objects_.end(), is_mapped_component)) return;
  for (const Object& object : objects_) {
    const Span& span = object.item.span;
    if (!object.item.layout || object.is_fixed || span.empty() || !span.dense() || !overlapping(span).empty()) continue;
    borrow(object.item);
  }
}

// gfortran hands the text the address of a whole COMMON block, so the members that it uses must lie together.
void View::gather_block(Index block) {
  Entries entries;
  std::vector<const Item*> absent;
  for (const Object& object : objects_) {
    if (object.item.block != block) continue;
    const Entries found = overlapping(object.item.span);
    entries.insert(entries.end(), found.begin(), found.end());
    if (found.empty()) absent.push_back(&object.item);
  }
  if (entries.empty()) return;
  for (const Item* item : absent) entries.push_back(borrow(*item));
  if (!unite(entries)) expose(entries);
}

std::shared_ptr<Entry> View::borrow(const Item& item) {
  const auto entry = add_entry(item.span);
  entry->is_borrowed = true;
  entry->transfer(item.span, Direction::to_device);
  borrowed_.push_back({entry, std::string(item.span.begin, item.span.end)});
  return entry;
}

void View::place(const Construct& region, Object& object, Sections sections) {
  const Item& item = object.item;
  const Entries pieces = pieces_of(region, item);
  if (pieces.empty()) return;
  const Entry& first = *pieces[0];
  object.is_partial = item.assumed_size || !first.span.contains(item.span);
  const auto is_elsewhere = [&](const Item& each) { return each.has(spared) && each.span.overlaps(item.span); };
  const bool has_one_place =
      !object.is_partial || (pieces.size() == 1 && first.span.dense() && sections == Sections::kept &&
                             item.array.rank && !item.has(structure) && !first.is_borrowed &&
                             std::none_of(region.items.begin(), region.items.end(), is_elsewhere));
  if (has_one_place && (item.descriptor || !item.has(exposed))) {
    object.entry = pieces[0];
  } else {
    expose(pieces);
    if (item.has(local)) object.entry = pieces[0];
  }
}

void View::separate_lookalikes() {
  for (std::size_t before = -1; std::exchange(before, exposed_.size()) != exposed_.size();) {
    for (const Object& a : objects_) {
      if (!a.shift() || !(a.is_partial || a.item.has(named))) continue;
      const auto is_alike = [&](const Object& b) { return look_alike(a, b); };
      if (std::any_of(objects_.begin(), objects_.end(), is_alike)) expose({a.entry});
    }
  }
}

void View::redirect(const Object& object) {
  char* const descriptor = object.item.descriptor;
  if (!descriptor) return;
  const std::string bytes = redirected(object);
  const Span span = Span::of_bytes(descriptor, bytes.size());
  const auto holder = holder_of(span, overlapping(span));
  const bool is_null_pointer = object.slot.link && object.slot.link->attribute == Link::pointer && !object.item.array.base;
  if (holder ? is_null_pointer : !object.shift()) return;
  patches_.push_back({holder ? holder->on_device(descriptor) : descriptor, &object, !holder});
  bytes.copy(patches_.back().at, bytes.size());
  if (char* length = object.slot.length; holder && length && holder->span.contains(length, sizeof(Index))) {
    std::memmove(holder->on_device(length), holder->on_host(length), sizeof(Index));
  }
}

void View::expose(const Entries& entries) {
  for (const auto& entry : entries) exposed_.emplace_back(entry)->expose();
}

bool View::restore_address(Item& argument) const {
  for (const Object& object : objects_) {
    const Index shift = object.shift(), distance = argument.array.base - (object.item.array.base + shift);
    if (!object.is_partial || !shift || distance < 0 || distance >= object.item.element_bytes) continue;
    for (char** address : {&argument.array.base, &argument.span.begin, &argument.span.end}) *address -= shift;
    return true;
  }
  return false;
}

const View& view_of(Construct& region, View::Sections sections) {
  if (!region.view) region.view = std::make_shared<View>(region, sections);
  return *region.view;
}

}  // namespace fortlift
