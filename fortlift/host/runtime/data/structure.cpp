#include "data/structure.h"

#include <cstdlib>
#include <map>

#include "data/descriptor.h"
#include "elements.h"
#include "data/table.h"

namespace fortlift {
namespace {

// The text is numbers: how many layouts, and for each its fields, how many links, and their fields.
std::vector<Layout> parsed_layouts(const char* text) {
  const auto next = [&] { return std::strtoll(text, const_cast<char**>(&text), 10); };
  std::vector<Layout> layouts(next());
  for (Layout& layout : layouts) {
    layout = {next(), next() != 0, int(next()), {}};
    for (Index count = next(); count > 0; --count) {
      layout.links.push_back({Link::Attribute(next()), next(), int(next()), next(), next(), next() != 0, next(), {}});
      if (const Index target = next(); target >= 0) layout.links.back().target = &layouts[target];
    }
  }
  return layouts;
}

void add_slots(char* element, const Layout& layout, std::vector<Slot>& slots) {
  for (const Link& link : layout.links) {
    if (link.attribute != Link::in_line) {
      slots.push_back({&link, element + link.offset, link.length_offset < 0 ? nullptr : element + link.length_offset});
      continue;
    }
    for (Index k = 0; k < link.count; ++k)
      add_slots(element + link.offset + k * link.target->bytes, *link.target, slots);
  }
}

bool is_unlimited(const Link& link) { return link.is_polymorphic && link.element_bytes == 0; }

// A class container is the descriptor, the address of the type's table, and for class(*) a string's length.
// The table's second word is the type's size.
Index dynamic_bytes(const Slot& slot) {
  const char* after = slot.descriptor + descriptor_bytes(slot.link->rank);
  char* table = load<char*>(after);
  if (!table || !is_readable(Span::of_bytes(table, 2 * sizeof(Index)))) return 0;
  const Index length = is_unlimited(*slot.link) ? load<Index>(after + sizeof table) : 0;
  return load<Index>(table + sizeof(Index)) * (length > 0 ? length : 1);
}

}  // namespace

const Layout* read_layout(const char* text) {
  static auto& known = *new std::map<const char*, std::vector<Layout>>;
  DeviceLock lock;
  std::vector<Layout>& layouts = known[text];
  if (layouts.empty()) layouts = parsed_layouts(text);
  return layouts.data();
}

Index Slot::bytes() const {
  return descriptor_bytes(link->rank) + sizeof(char*) * (link->is_polymorphic + is_unlimited(*link));
}

Item Slot::target(const Item& holder) const {
  Item item{holder.name, link->target || link->is_polymorphic ? structure : 0u, {}, 0, false, {}};
  Descriptor copy{};
  std::memcpy(&copy, descriptor, descriptor_bytes(link->rank));
  const bool is_pointer = link->attribute == Link::pointer;
  if (!copy.base || (is_pointer && copy.rank != link->rank)) return item;  // a pointer may be undefined
  item.element_bytes =
      link->is_polymorphic ? dynamic_bytes(*this) : link->element_bytes * (length ? load<Index>(length) : 1);
  item.array = array_of(copy, link->rank, is_pointer && !link->is_polymorphic ? copy.span : item.element_bytes);
  item.span = Span::of_elements(item.array, item.element_bytes);
  item.layout = link->target;
  item.picks = holder.picks;
  if (link->is_polymorphic) item.roles |= linked;
  return item;
}

std::vector<Slot> slots_of(const Item& item) {
  std::vector<Slot> slots;
  if (!item.layout || item.span.empty()) return slots;
  const Index bytes = item.layout->bytes;
  if (item.layout->is_exact ? item.element_bytes != bytes : item.element_bytes < bytes) {
    fail("%s has elements of %lld bytes, where %lld were expected; build all files with the same flags",
         decoded(item.name).c_str(), static_cast<long long>(item.element_bytes), static_cast<long long>(bytes));
  }
  item.span.each_run([&](char* first, Index run) {
    for (Index at = 0; at < run; at += item.element_bytes) add_slots(first + at, *item.layout, slots);
  });
  return slots;
}

void narrow_to_pick(Item& item) {
  if (!item.layout || item.layout->first_pick < 0 || item.span.empty()) return;
  char* element = item.array.base;
  item.span = {};
  for (int d = 0; d < item.array.rank; ++d) {
    const Index place = index::sub(item.picks[item.layout->first_pick + d], item.array.lower[d]);
    if (place < 0 || place >= item.array.extent[d]) return;
    element += place * item.array.stride[d];
  }
  item.span = Span::of_bytes(element, item.element_bytes);
}

std::vector<Item> components_of(const Item& item) {
  std::vector<Item> found;
  const auto add_components = [&](const Item holder) {
    for (const Slot& slot : slots_of(holder)) {
      if (slot.link->attribute != Link::allocatable) continue;
      Item target = slot.target(holder);
      target.slot = slot.descriptor;
      if (!target.span.empty()) found.push_back(std::move(target));
    }
  };
  add_components(item);
  for (std::size_t i = 0; i < found.size(); ++i) add_components(found[i]);
  return found;
}

}  // namespace fortlift
