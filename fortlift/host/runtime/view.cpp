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

// Programs forget to map halos. This many bytes beside a section cost a region next to nothing.
constexpr Index most_rest = 64 << 10;

Object variable_object(const Item& item) {
  Object object{item, {}, {}, item.has(exposed)};
  if (item.descriptor) object.descriptor.assign(item.descriptor, descriptor_bytes(item.array.rank));
  narrow_to_pick(object.item);
  return object;
}

std::shared_ptr<Entry> holder_of_bytes(char* first, Index bytes) {
  const Span span = Span::of_bytes(first, bytes);
  return holder_of(span, overlapping(span));
}

bool is_pointer(const Slot& slot) { return slot.link && slot.link->attribute == Link::pointer; }

Object component_object(const Slot& slot, const Object& holder) {
  Slot source = slot;
  const auto entry = is_pointer(slot) ? holder_of_bytes(slot.descriptor, slot.bytes()) : nullptr;
  if (entry && entry->repointed.count(slot.descriptor)) source.descriptor = entry->on_device(slot.descriptor);
  Object object{source.target(holder.item), slot, std::string(source.descriptor, slot.bytes()), holder.is_fixed};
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
  complete(region, sections);
  expose(pointed_at_);
  for (Object& object : objects_) place(region, object);
  separate_lookalikes();
  for (const Object& object : objects_) redirect(object);
  for (const Object& object : objects_) {
    const Item& item = object.item;
    if (!item.has(local) || !(object.entry || item.has(written))) continue;
    char* const at = object.entry && item.block ? object.entry->on_device(item.span.begin) : item.span.begin;
    overwritten_.emplace_back(at, std::string(at, item.span.run));
    if (object.entry) std::memmove(at, object.entry->on_host(item.span.begin), item.span.run);
  }
}

View::~View() {
  for (const Patch& patch : patches_) undo(patch);
  for (const auto& [at, before] : overwritten_) before.copy(at, before.size());
  for (const auto& entry : exposed_) entry->hide();
  for (const auto& [entry, before] : borrowed_) {
    // Another thread may have changed other parts meanwhile.
    for (const auto& [host, bytes] : before) {
      const char* after = entry->on_device(host);
      if (bytes.compare(0, bytes.size(), after, bytes.size()) == 0) continue;
      for (std::size_t at = 0; at < bytes.size(); ++at) {
        if (after[at] != bytes[at]) entry->on_host(host)[at] = after[at];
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
      if (item.has(named | exposed | local)) objects_.push_back(variable_object(item));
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
      const bool is_doubtful = object.item.layout && is_pointer(slot);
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
  return pieces.size() == 1 && section.dense() && is_rest_large && item.array.rank && !item.has(structure) &&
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

// Null if a part of it has a copy that cannot move.
std::shared_ptr<Entry> View::borrow(const Span& span) {
  const Entries mapped = overlapping(span);
  const auto entry = add_entry(span);
  if (!entry) return nullptr;
  entry->transfer(span, Direction::to_device, mapped);
  Borrowed& borrowed = borrowed_.emplace_back(Borrowed{entry, {}});
  for (const auto& [host, bytes] : entry->runs_outside(mapped)) {
    borrowed.before.emplace_back(host, std::string(entry->on_device(host), bytes));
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

void View::redirect(const Object& object) {
  char* const descriptor = object.item.descriptor;
  if (!descriptor) return;
  const std::string bytes = redirected(object);
  const auto holder = holder_of_bytes(descriptor, bytes.size());
  if (!holder && !object.shift() && !is_pointer(object.slot)) return;
  const Patch& patch = patches_.emplace_back(Patch{&object, holder});
  if (holder || object.shift()) bytes.copy(patch.at(), bytes.size());
  if (char* length = object.slot.length; holder && length && holder->span.contains(length, sizeof(Index))) {
    std::memmove(holder->on_device(length), holder->on_host(length), sizeof(Index));
  }
}

void View::undo(const Patch& patch) const {
  const Object& object = *patch.object;
  const std::string ours = redirected(object);
  const auto is_still = [&](const std::string& bytes) { return bytes.compare(0, ours.size(), patch.at(), ours.size()) == 0; };
  if (is_still(object.descriptor)) return;
  if (is_still(ours) || !is_pointer(object.slot)) {
    if (is_still(ours) || object.shift()) object.descriptor.copy(patch.at(), ours.size());
    return;
  }
  // The text has pointed it elsewhere. Outside a region, every descriptor holds a host address.
  if (patch.holder) patch.holder->repointed.insert(object.item.descriptor);
  char* const target = load<char*>(patch.at());
  for (const Object& each : objects_) {
    if (each.shift() && each.item.span.contains(target - each.shift(), 1)) store(patch.at(), target - each.shift());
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
