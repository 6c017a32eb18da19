#include "cpu/view.h"

#include <algorithm>
#include <cstring>
#include <set>
#include <tuple>
#include <utility>

#include "data/descriptor.h"
#include "device.h"
#include "elements.h"
#include "cpu/reach.h"

namespace fortlift {
namespace {

// Programs forget to map halos. This many bytes beside a section cost a region next to nothing.
constexpr Index most_rest = 64 << 10;

Object variable_object(const Item& item) {
  Object object{item, {}, {}, item.has(exposed)};
  if (item.descriptor) object.descriptor.assign(item.descriptor, descriptor_bytes(item.array.rank));
  narrow_to_pick(object.item);
  return object;
}

Object component_object(const Slot& slot, const Object& holder) {
  Slot source = slot;
  const auto entry = slot.link->attribute == Link::pointer ? entry_with(slot.descriptor, slot.bytes()) : nullptr;
  if (entry && entry->repointed.count(slot.descriptor)) source.descriptor = entry->on_device(slot.descriptor);
  Object object{source.target(holder.item), slot, std::string(source.descriptor, slot.bytes()), holder.is_fixed};
  object.item.descriptor = slot.descriptor;
  narrow_to_pick(object.item);
  return object;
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
  if (region.is_separate) lead_to_device(region, sections);
  lend_firstprivates(region);
}

void View::lead_to_device(const Construct& region, Sections sections) {
  collect_variables(region);
  if (has_entries()) collect_components();
  borrow_structures();
  Index blocks = 0;
  for (const Object& object : objects_) blocks = std::max(blocks, object.item.block);
  for (Index block = 1; block <= blocks; ++block) gather_block(block);
  complete(region, sections);
  expose(pointed_at_);
  for (Object& object : objects_) place(region, object);
  separate_lookalikes();
  redirections_.emplace(region.place, objects_);
}

// For a firstprivate member of COMMON, gfortran 12 lets the text use the original.
void View::lend_firstprivates(const Construct& region) {
  for (const Item& item : region.items) {
    if (!item.has(local) || item.span.empty()) continue;
    const Entries pieces = pieces_of(region, item);
    if (pieces.empty() && !item.has(written)) continue;
    char* const used = !pieces.empty() && item.block ? pieces[0]->on_device(item.span.begin) : item.span.begin;
    firstprivates_.emplace_back(used, item.span.run);
    if (!pieces.empty()) std::memmove(used, pieces[0]->on_host(item.span.begin), item.span.run);
  }
}

View::~View() {
  firstprivates_.clear();
  redirections_.reset();
  for (const auto& entry : exposed_) entry->hide();
  for (const auto& [entry, runs, bytes_before] : borrowed_) {
    // Another thread may have changed other bytes meanwhile.
    const char* before = bytes_before.data();
    for (const auto& [host, bytes] : runs) {
      const char* const after = entry->on_device(host);
      for (Index at = std::memcmp(after, before, bytes) == 0 ? bytes : 0; at < bytes; ++at) {
        if (after[at] != before[at]) entry->on_host(host)[at] = after[at];
      }
      before += bytes;
    }
    remove_entry(entry);
  }
}

void View::collect_variables(const Construct& region) {
  const Reached reached = reached_by(region.reach);
  for (const auto* items : {&region.items, &reached.items}) {
    for (const Item& item : *items) {
      if (item.span.empty()) continue;
      if (item.has(named | exposed | local)) objects_.push_back(variable_object(item));
      if (!item.has(address)) continue;
      item.span.each_run([&](char* first, Index bytes) {
        for (Index at = 0; at < bytes; at += sizeof(char*)) {
          for (const auto& entry : overlapping(Span::of_bytes(load<char*>(first + at), 1)))
            pointed_at_.push_back(entry);
        }
      });
    }
  }
  for (const auto& entry : reached.is_unbounded ? all_entries() : Entries()) {
    if (is_readable(entry->span)) pointed_at_.push_back(entry);
  }
}

// This reads the host's descriptors, so it comes before anything is exposed.
void View::collect_components() {
  std::set<std::tuple<char*, char*, const Layout*, bool>> walked;  // pointers may lead round in a circle
  for (std::size_t i = 0; i < objects_.size(); ++i) {
    const Item& item = objects_[i].item;
    if (!item.layout || !walked.emplace(item.span.begin, item.span.end, item.layout, objects_[i].is_fixed).second) {
      continue;
    }
    const bool is_mapped = !overlapping(item.span).empty();
    for (const Slot& slot : slots_of(item)) {
      Object object = component_object(slot, objects_[i]);
      const Item& target = object.item;
      if (target.layout ? object.is_pointer_component() && !is_readable(target.span)
                        : !is_mapped && !object.is_pointer_component() && overlapping(target.span).empty()) {
        continue;  // an undefined pointer, or an array that has nothing to do with the device
      }
      objects_.push_back(std::move(object));
    }
  }
}

// Other threads may be using the host's descriptors. So a structure that is not on the device gets a copy.
void View::borrow_structures() {
  const auto is_mapped_component = [](const Object& each) {
    return each.slot.link && !each.is_fixed && !overlapping(each.item.span).empty();
  };
  if (!omp_in_parallel() || std::none_of(objects_.begin(), objects_.end(), is_mapped_component)) return;
  for (const Object& object : objects_) {
    const Span& span = object.item.span;
    if (object.item.layout && !object.is_fixed && !span.empty() && overlapping(span).empty()) borrow(span);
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
  for (const Item* item : absent) entries.push_back(borrow(item->span));
  if (!unite(entries)) expose(entries);
}

// Whether the text can be given a mapped section alone, as if the rest of the array lay around it.
bool View::is_one_section(const Construct& region, const Item& item, const Entries& pieces) const {
  const auto is_borrowed = [&](const Borrowed& each) { return each.entry->span.overlaps(item.span); };
  const auto is_elsewhere = [&](const Item& each) { return each.has(spared) && each.span.overlaps(item.span); };
  const Span& section = pieces[0]->span;
  const bool is_rest_large = item.assumed_size || item.span.bytes() - section.bytes() > most_rest;
  return pieces.size() == 1 && section.dense() && is_rest_large && item.array.rank && !item.has(structure | whole) &&
         std::none_of(borrowed_.begin(), borrowed_.end(), is_borrowed) &&
         std::none_of(region.items.begin(), region.items.end(), is_elsewhere);
}

// A variable of which only parts are on the device gets the rest too.
void View::complete(const Construct& region, Sections sections) {
  for (std::size_t before = -1; std::exchange(before, borrowed_.size()) != borrowed_.size();) {
    for (Object& object : objects_) {
      const Item& item = object.item;
      const Entries pieces = pieces_of(region, item);
      if (pieces.empty() || (item.has(exposed) && !item.descriptor)) continue;
      const bool is_whole = !item.assumed_size && pieces[0]->span.contains(item.span);
      object.is_partial = !is_whole && sections == Sections::kept && is_one_section(region, item, pieces);
      if (!is_whole && !object.is_partial && !item.assumed_size) borrow(item.span);
    }
  }
}

// Returns null if a part of the span has a copy that cannot move.
std::shared_ptr<Entry> View::borrow(const Span& span) {
  const Entries mapped = overlapping(span);
  const auto entry = add_entry(span);
  if (!entry) return nullptr;
  Borrowed& borrowed = borrowed_.emplace_back(Borrowed{entry, entry->runs_outside(mapped), {}});
  for (const auto& [host, bytes] : borrowed.runs) {
    // The host's bytes are read once, since another thread may be writing them.
    std::memcpy(entry->on_device(host), entry->on_host(host), bytes);
    borrowed.before.append(entry->on_device(host), bytes);
  }
  return entry;
}

void View::place(const Construct& region, Object& object) {
  const Item& item = object.item;
  const Entries pieces = pieces_of(region, item);
  if (pieces.empty()) return;
  const bool has_one_place = object.is_partial || (!item.assumed_size && pieces[0]->span.contains(item.span));
  if (!has_one_place || (item.has(exposed) && !item.descriptor)) expose(pieces);
  object.entry = pieces[0];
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
