#include "mapping.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "descriptor.h"

namespace fortlift {
namespace {

bool is_mapped(const Item& item) { return !item.has(lookup | not_device_data) && !item.span.empty(); }

[[noreturn]] void refuse(const Construct& construct, const Item& item, const char* complaint) {
  fail("%s: %s %s", decoded(construct.place).c_str(), decoded(item.name).c_str(), complaint);
}

// Lets a mapped structure keep the host's descriptor of a component. Fortran cannot name a descriptor's address, so
// it is found by its first word, the address of the data.
void attach(const Item& structure, const Item& component) {
  if (!component.array.base) return;
  Index bytes = descriptor_bytes(component.array.rank);
  for (char* at = structure.span.begin; structure.span.end - at >= bytes; at += sizeof(char*)) {
    if (std::memcmp(at, &component.array.base, sizeof(char*)) != 0) continue;
    Span descriptor = Span::of_bytes(at, bytes);
    for (const auto& entry : overlapping(descriptor)) {
      if (entry->span.contains(descriptor)) entry->pin(descriptor);
    }
  }
}

// Explicit items first, and of those the largest, so that a whole is mapped before its parts.
std::vector<const Item*> mapping_order(const std::vector<Item>& items) {
  auto before = [](const Item* a, const Item* b) {
    if (a->has(implicit) != b->has(implicit)) return b->has(implicit);
    return a->span.end - a->span.begin > b->span.end - b->span.begin;
  };
  std::vector<const Item*> order;
  for (const Item& item : items) {
    if (is_mapped(item)) order.push_back(&item);
  }
  std::stable_sort(order.begin(), order.end(), before);
  return order;
}

// Arguments may alias, so a directive's items may overlap in part. Those that are not on the device yet share one copy.
std::shared_ptr<Entry> create_with_aliases(const Item& first, const std::vector<const Item*>& items) {
  Span whole = first.span;
  auto joins = [&](const Item* item) {
    return item->has(implicit) == first.has(implicit) && item->span.dense() && whole.overlaps(item->span);
  };
  for (bool grew = whole.dense(); std::exchange(grew, false);) {
    for (const Item* item : items) {
      if (!joins(item) || whole.contains(item->span) || !overlapping(item->span).empty()) continue;
      char* begin = std::min(whole.begin, item->span.begin);
      whole = Span::of_bytes(begin, std::max(whole.end, item->span.end) - begin);
      grew = true;
    }
  }
  if (first.span.contains(whole)) return create(first);
  auto entry = add_entry(whole);
  poison(entry->copy, whole.run);
  for (const Item* item : items) {
    if (joins(item) && item->has(to | linked)) entry->transfer(item->span, Direction::to_device);
  }
  return entry;
}

}  // namespace

void check_present(const Construct& construct, const Item& item, const Entries& found) {
  if (item.has(present) && found.empty()) refuse(construct, item, "should be present on the device, but is not");
}

std::shared_ptr<Entry> create(const Item& item) {
  auto entry = add_entry(item.span);
  const Span& span = item.span;
  if (!span.dense()) poison(entry->copy, span.end - span.begin);
  if (item.has(to | linked)) {
    entry->transfer(span, Direction::to_device);
  } else if (span.dense()) {
    poison(entry->copy, span.run);
  }
  return entry;
}

// However many items of a directive share an entry, its count changes once.
void map_items(Construct& construct) {
  Entries counted, created;
  const std::vector<const Item*> order = mapping_order(construct.items);
  for (const Item* item : order) {
    Entries found = overlapping(item->span);
    check_present(construct, *item, found);
    if (found.empty()) {
      counted.push_back(create_with_aliases(*item, order));
      counted.back()->references = 1;
      created.push_back(counted.back());
      continue;
    }
    if (!item->has(implicit) && !found[0]->span.contains(item->span)) {
      refuse(construct, *item, "is only partly on the device; unmap that part first, or map the whole from the start");
    }
    for (const auto& entry : found) {
      bool is_new = holds(created, entry) && !item->has(implicit);
      if (item->has(to) && (is_new || item->has(always))) entry->transfer(item->span, Direction::to_device);
      if (holds(counted, entry)) continue;
      ++entry->references;
      counted.push_back(entry);
    }
  }
  for (std::size_t i = 0; i + 1 < construct.items.size(); ++i) {
    if (construct.items[i].has(holder)) attach(construct.items[i], construct.items[i + 1]);
  }
}

void unmap_items(Construct& construct) {
  Entries counted, explicitly_mapped;
  for (const Item& item : construct.items) {
    if (!is_mapped(item)) continue;
    Entries found = overlapping(item.span);
    check_present(construct, item, found);
    for (const auto& entry : found) {
      if (!holds(counted, entry)) {
        --entry->references;
        counted.push_back(entry);
      }
      if (item.has(remove)) entry->references = 0;
      if (!item.has(implicit)) explicitly_mapped.push_back(entry);
    }
  }
  auto is_last = [](const Entry& entry) { return entry.references <= 0 && !entry.permanent; };
  for (const Item& item : construct.items) {
    if (!is_mapped(item) || !item.has(from)) continue;
    for (const auto& entry : overlapping(item.span)) {
      if (item.has(implicit) && holds(explicitly_mapped, entry)) continue;
      if (is_last(*entry) || item.has(always)) entry->transfer(item.span, Direction::to_host);
    }
  }
  for (const auto& entry : counted) {
    if (is_last(*entry)) remove_entry(entry);
  }
}

}  // namespace fortlift
