#include "data/mapping.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <set>
#include <tuple>

#include "data/computed.h"
#include "data/structure.h"
#include "report/copies.h"
#include "report/occasion.h"

namespace fortlift {
namespace {

using EntrySet = std::set<std::shared_ptr<Entry>>;

bool is_mapped(const Item& item) { return !item.has(lookup | firstprivate | spared) && !item.span.empty(); }

Index& count_for(const Item& item, Entry& entry) { return item.has(hold) ? entry.holds : entry.references; }

[[noreturn]] void refuse(const Construct& construct, const Item& item, const char* complaint) {
  fail("%s: %s %s", decoded(construct.place).c_str(), decoded(item.name).c_str(), complaint);
}

// The entries that an item stands for: one that has all of it, or else all that have a part.
Entries entries_of(const Construct& construct, const Item& item) {
  Entries found = overlapping(item.span);
  if (item.has(present) && found.empty()) refuse(construct, item, "should be present on the device, but is not");
  const auto whole = holder_of(item.span, found);
  return whole ? Entries{whole} : found;
}

// Where a component lies is the host's business, and no transfer changes that, unless a region has moved a pointer.
void refresh_descriptors(const Item& item, const Entry& entry) {
  const auto refresh = [&](char* first, Index bytes) {
    if (first && entry.span.contains(first, bytes)) std::memmove(entry.on_device(first), entry.on_host(first), bytes);
  };
  for (const Slot& slot : slots_of(item)) {
    if (entry.repointed.count(slot.descriptor)) continue;
    refresh(slot.descriptor, slot.bytes());
    refresh(slot.length, sizeof(Index));
  }
}

void copy_item(const Construct& construct, const Item& item, Entry& entry, Direction direction, const Entries& spared) {
  record_copy(construct, item, entry, direction, entry.transfer(item.span, direction, spared));
}

Occasion occasion_of_copy(const Construct& construct, const Item& item) {
  return Occasion(construct.is_update ? "update" : "map", construct.place, item.name);
}

void copy_in(const Construct& construct, const Item& item, Entry& entry, const Entries& spared = {}) {
  const Occasion occasion = occasion_of_copy(construct, item);
  copy_item(construct, item, entry, Direction::to_device, spared);
  entry.blank_at = -1;
  entry.repointed.erase(entry.repointed.lower_bound(item.span.begin), entry.repointed.lower_bound(item.span.end));
  note_sent(entry, item.span);
}

void copy_out(const Construct& construct, const Item& item, Entry& entry, const Entries& spared = {}) {
  const Occasion occasion = occasion_of_copy(construct, item);
  refresh_descriptors(item, entry);
  check_computed(construct, item, entry);
  copy_item(construct, item, entry, Direction::to_host, spared);
}

// An item that a clause names overrules one that came with its structure, and that one an implicit item.
int strength_of(const Item& item) { return !item.has(implicit) ? 2 : item.has(with_structure) ? 1 : 0; }

template <class Test>
Entries neighbours_of(const std::shared_ptr<Entry>& entry, Test test) {
  Entries found = entry->copy->entries.size() > 1 ? overlapping(entry->span) : Entries();
  const auto is_other = [&](const auto& each) { return each == entry || !test(each); };
  found.erase(std::remove_if(found.begin(), found.end(), is_other), found.end());
  return found;
}

// Spare items come last, as another may give them a copy. Before them come the explicit ones, and of those the largest,
// so that a whole is mapped before its parts.
std::vector<Item*> mapping_order(std::vector<Item>& items) {
  std::vector<Item*> order;
  for (Item& item : items) {
    if (is_mapped(item)) order.push_back(&item);
  }
  const auto rank = [](const Item* item) {
    return std::tuple(item->has(spare), item->has(implicit), -item->span.bytes());
  };
  std::stable_sort(order.begin(), order.end(), [&](const Item* a, const Item* b) { return rank(a) < rank(b); });
  return order;
}

void note_structure(const Item& item, Entry& entry) {
  if (item.slot) entry.slot = item.slot;
  if (!item.span.contains(entry.span)) return;
  entry.has_components = true;
  entry.may_have_more = !item.layout || item.layout->bytes < item.element_bytes;
}

// The mapping of one directive. However many of its items share an entry, that entry's count changes once.
class Mapper {
 public:
  explicit Mapper(const Construct& construct) : construct_(construct) {}

  void map(Item& item) {
    Entries found = entries_of(construct_, item);
    if (found.empty() && item.has(spare)) {
      item.roles |= spared;
      return;
    }
    if (needs_entry(item, found)) found = {create(item)};
    for (const auto& entry : found) {
      if (Index& count = count_for(item, *entry); counted_.insert(&count).second) ++count;
      if (item.has(deep | with_structure)) note_structure(item, *entry);
      if (!item.has(to)) continue;
      if (item.has(always) || (item.has(component) && entry->blank_at == regions_begun())) {
        copy_in(construct_, item, *entry);
      } else if (created_.count(entry) && (!item.has(implicit) || implied_.count(entry))) {
        copy_in(construct_, item, *entry,
                neighbours_of(entry, [&](const auto& each) { return !created_.count(each); }));
      }
    }
  }

 private:
  // Arguments may alias, and sections cross, so items may overlap in part. But a contiguous copy never grows: what
  // looks like that is a mistake, or what is left of data that was freed while it was mapped.
  bool needs_entry(const Item& item, const Entries& found) const {
    if (found.size() == 1 && found[0]->span.contains(item.span)) return false;
    for (const auto& entry : found) {
      if (item.has(implicit) && !implied_.count(entry)) return false;
      if (item.span.dense() && entry->span.dense() && !created_.count(entry)) refuse_part(item);
    }
    return true;
  }

  std::shared_ptr<Entry> create(const Item& item) {
    const auto entry = add_entry(item.span);
    if (!entry) refuse_part(item);
    created_.insert(entry);
    record_new_entry(item, *entry);
    if (item.has(implicit)) implied_.insert(entry);
    entry->came_with_structure = item.has(with_structure);
    if (item.has(to)) return entry;
    const Entries neighbours = neighbours_of(entry, [](const auto&) { return true; });
    if (item.has(linked)) {
      copy_item(construct_, item, *entry, Direction::to_device, neighbours);
    } else {
      Index filled = 0;
      for (const auto& [host, bytes] : entry->runs_outside(neighbours)) {
        poison(entry->on_device(host), bytes);
        filled += bytes;
      }
      record_fill(construct_, item, filled);
      refresh_descriptors(item, *entry);
    }
    if (entry->came_with_structure) entry->blank_at = regions_begun();
    return entry;
  }

  [[noreturn]] void refuse_part(const Item& item) const {
    refuse(construct_, item, "is only partly on the device; unmap that part first, or map the whole from the start");
  }

  const Construct& construct_;
  std::set<Index*> counted_;
  EntrySet created_;
  EntrySet implied_;  // created for implicit items
};

}  // namespace

void add_components(Construct& construct) {
  for (std::size_t i = 0, count = construct.items.size(); i < count; ++i) {
    if (!construct.items[i].has(deep)) continue;
    const unsigned inherited = construct.items[i].roles & (to | from | always | remove | spare | hold);
    for (Item& item : components_of(construct.items[i])) {
      item.roles |= inherited | implicit | with_structure;
      construct.items.push_back(std::move(item));
    }
  }
}

void map_items(Construct& construct) {
  Mapper mapper(construct);
  for (Item* item : mapping_order(construct.items)) mapper.map(*item);
  for (const Item& item : construct.items) {
    if (item.has(spared)) note_missing_component(item.slot);
  }
}

void unmap_items(Construct& construct) {
  const Occasion occasion("unmap", construct.place);
  std::set<Index*> counted;
  std::map<std::shared_ptr<Entry>, int> strongest;  // the items that decide whether an entry comes back
  std::vector<std::pair<const Item*, Entries>> held;
  for (const Item& item : construct.items) {
    if (!is_mapped(item)) continue;
    for (const auto& entry : held.emplace_back(&item, entries_of(construct, item)).second) {
      if (Index& count = count_for(item, *entry); counted.insert(&count).second && count > 0) --count;
      if (item.has(remove)) entry->references = 0;
      strongest[entry] = std::max(strongest[entry], strength_of(item));
    }
  }
  const auto stays = [](const auto& entry) { return entry->references > 0 || entry->holds > 0 || entry->permanent; };
  for (const auto& [item, entries] : held) {
    for (const auto& entry : entries) {
      const bool is_wanted = item->has(from) && strength_of(*item) == strongest[entry];
      if (is_wanted && item->has(always)) {
        copy_out(construct, *item, *entry);
      } else if (!stays(entry) && (is_wanted || entry->owed_at == regions_begun())) {
        copy_out(construct, *item, *entry, neighbours_of(entry, stays));
      } else if (is_wanted && item->has(component) && entry->came_with_structure && item->span.contains(entry->span)) {
        entry->owed_at = regions_begun();  // programs that map each component by hand then delete the structure
      }
    }
  }
  for (const auto& [entry, strength] : strongest) {
    if (!stays(entry)) remove_entry(entry);
  }
}

void update_items(Construct& construct) {
  construct.is_update = true;
  for (const Item& item : construct.items) {
    if (!is_mapped(item)) continue;
    for (const auto& entry : entries_of(construct, item)) {
      item.has(to) ? copy_in(construct, item, *entry) : copy_out(construct, item, *entry);
    }
  }
}

}  // namespace fortlift
