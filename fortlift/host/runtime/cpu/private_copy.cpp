#include "cpu/private_copy.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "data/descriptor.h"
#include "elements.h"
#include "data/structure.h"

namespace fortlift {
namespace {

Item copied(Item item) {
  // When gfortran copies a strided array for each thread, it reads a whole stride after the last element.
  const int rank = item.array.rank;
  const Index spare = rank && !item.span.dense() ? std::max<Index>(item.array.stride[rank - 1], 0) : 0;
  char* const memory = static_cast<char*>(std::malloc(item.span.bytes() + spare));
  if (!memory) fail("no memory for a private copy of %s", decoded(item.name).c_str());
  item.span.each_run([&](char* first, Index bytes) { std::memcpy(memory + (first - item.span.begin), first, bytes); });
  item.array.base = memory + (item.array.base - item.span.begin);
  item.span = Span::of_elements(item.array, item.element_bytes);
  return item;
}

}  // namespace

PrivateCopy::PrivateCopy(const Item& variable, const char* descriptor) : copy_(copied(variable)) {
  if (descriptor) {
    descriptor_.assign(descriptor, descriptor_bytes(variable.array.rank));
    store(descriptor_.data(), copy_.array.base);
  }
  for (std::vector<Item> waiting{copy_}; !waiting.empty();) {
    const Item holder = std::move(waiting.back());
    waiting.pop_back();
    for (const Slot& slot : slots_of(holder)) {
      if (slot.link->attribute != Link::allocatable) continue;
      const Item target = slot.target(holder);
      if (!target.array.base) continue;
      if (!target.span.empty()) waiting.push_back(copied(target));
      store(slot.descriptor, target.span.empty() ? std::malloc(1) : waiting.back().array.base);
    }
  }
}

PrivateCopy::~PrivateCopy() {
  if (!descriptor_.empty() && load<char*>(descriptor_.data()) != copy_.array.base) {
    Descriptor now{};
    descriptor_.copy(reinterpret_cast<char*>(&now), descriptor_.size());
    copy_.array = array_of(now, copy_.array.rank, copy_.element_bytes);
    copy_.span = Span::of_elements(copy_.array, copy_.element_bytes);
  }
  for (const Item& component : components_of(copy_)) std::free(component.array.base);
  std::free(copy_.span.empty() ? copy_.array.base : copy_.span.begin);
}

}  // namespace fortlift
