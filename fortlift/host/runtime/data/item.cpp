#include "data/item.h"

#include <cstdlib>
#include <cstring>
#include <utility>

#include "data/descriptor.h"
#include "data/structure.h"

namespace fortlift {
namespace {

// The variable being described. Its strides come from the first element and that one's neighbour in each dimension.
struct Probe {
  Argument array;
  Index step[max_rank];
  Index element_bytes;
  bool assumed_size;
  unsigned roles;
  char* descriptor;
  int dimension = -1;  // in which to step away from the first element; -1 for none
};

thread_local Probe probe;
thread_local std::vector<Item> items;

constexpr struct {
  const char* word;
  unsigned roles;
  Combiner combiner = Combiner::none;
} words[] = {
    {"to", to},
    {"from", from},
    {"tofrom", to | from},
    {"always", always},
    {"delete", remove},
    {"present", present},
    {"hold", hold},
    {"implicit", implicit},
    {"lookup", lookup},
    {"spare", spare},
    {"deep", deep},
    {"component", component},
    {"linked", linked},
    {"assigned", assigned},
    {"firstprivate", firstprivate},
    {"named", named},
    {"boxed", boxed},
    {"exposed", exposed},
    {"address", address},
    {"whole", whole},
    {"written", written},
    {"local", local},
    {"temporary", temporary},
    {"real", real},
    {"row", row},
    {"add", 0, Combiner::add},
    {"mul", 0, Combiner::mul},
    {"min", 0, Combiner::min},
    {"max", 0, Combiner::max},
    {"and", 0, Combiner::bit_and},
    {"or", 0, Combiner::bit_or},
    {"xor", 0, Combiner::bit_xor},
    {"eq", 0, Combiner::bit_xor},  // a .eqv. b is a .neqv. (.false. .eqv. b)
};

// "alloc" and "release" ask for nothing.
void parse_roles(const char* text, Item& item) {
  while (*text != '$') {
    std::size_t length = 0;
    while (text[length] != ' ' && text[length] != '$') ++length;
    for (const auto& known : words) {
      if (std::strlen(known.word) != length || std::memcmp(known.word, text, length) != 0) continue;
      item.roles |= known.roles;
      if (known.combiner != Combiner::none) item.combiner = known.combiner;
    }
    text += length + (text[length] == ' ');
  }
}

}  // namespace

std::vector<Item> take_items() { return std::exchange(items, {}); }

std::string decoded(const char* text) {
  std::string result;
  for (; *text != '$'; ++text) {
    if (*text != '%') {
      result += *text;
      continue;
    }
    const char digits[] = {text[1], text[2], 0};
    result += static_cast<char>(std::strtol(digits, nullptr, 16));
    text += 2;
  }
  return result;
}

extern "C" {

// Adds the dimension first:last:step. A step of 0 marks the last dimension of an assumed-size array.
void fortlift_dim(Index first, Index last, Index step) {
  int d = probe.array.rank++;
  if (d == max_rank) fail("a variable of a target region has more than %d subscripts", max_rank);
  probe.assumed_size = step == 0;
  probe.step[d] = step ? step : 1;
  probe.array.lower[d] = first;
  Index extent = step ? (last - first + step) / step : 1;
  probe.array.extent[d] = extent > 0 ? extent : 0;
}

// Whether the address of another element is needed. fortlift_i gives its subscripts.
bool fortlift_next() {
  const Argument& array = probe.array;
  if (!array.base) {
    for (int d = 0; d < array.rank; ++d) {
      if (array.extent[d] == 0) return false;
    }
    return true;
  }
  while (++probe.dimension < array.rank) {
    if (array.extent[probe.dimension] > 1 || (probe.assumed_size && probe.dimension == array.rank - 1)) return true;
    probe.array.stride[probe.dimension] = probe.element_bytes;
  }
  return false;
}

Index fortlift_i(Index dimension) {
  Index d = dimension - 1;
  return probe.array.lower[d] + (d == probe.dimension ? probe.step[d] : 0);
}

void fortlift_at(char* element, Index bits) {
  if (probe.array.base) {
    probe.array.stride[probe.dimension] = element - probe.array.base;
  } else {
    probe.array.base = element;
    probe.element_bytes = bits / 8;
  }
}

// The same through a class(*) dummy, which alone accepts every derived type. Its container starts with the address.
void fortlift_object(char* const* container, Index bits) {
  probe.roles = structure;
  fortlift_at(*container, bits);
}

// Describes an assumed-rank array all at once. If it stands for an assumed-size one, its last extent is -1.
void fortlift_any_rank(const Descriptor* descriptor) {
  probe.element_bytes = descriptor->element_bytes;
  probe.array = array_of(*descriptor, descriptor->rank, descriptor->element_bytes);
  probe.roles = structure;
}

// Takes a whole allocatable or pointer array, which comes as its own descriptor.
void fortlift_descriptor(char* descriptor) { probe.descriptor = descriptor; }

// That its address is taken is all that matters.
void fortlift_pin(char*) {}

// These cannot be BIND(C), so a flag may give them any of three names.
#define FORTLIFT_UNDERSCORES(name)                      \
  decltype(name) name##_ __attribute__((alias(#name))); \
  decltype(name) name##__ __attribute__((alias(#name)));
FORTLIFT_UNDERSCORES(fortlift_object)
FORTLIFT_UNDERSCORES(fortlift_any_rank)
FORTLIFT_UNDERSCORES(fortlift_descriptor)
FORTLIFT_UNDERSCORES(fortlift_pin)

// Ends a description. Nothing has been described if the variable is absent or not allocated.
void fortlift_item(const char* name, const char* roles) {
  Span span = Span::of_elements(probe.array, probe.element_bytes);
  items.push_back({name, probe.roles, probe.array, probe.element_bytes, probe.assumed_size, span});
  items.back().descriptor = probe.descriptor;
  parse_roles(roles, items.back());
  probe = {};
}

// Narrows the last item to some bytes of each element, such as an imaginary part.
void fortlift_part(Index offset, Index bytes) {
  Item& item = items.back();
  if (item.array.base) item.array.base += offset;
  item.element_bytes = bytes;
  item.span = Span::of_elements(item.array, bytes);
}

// Gives the last item, which is the first element of an array component, one more of that array's dimensions.
void fortlift_within(Index lower, Index upper, Index stride) {
  Item& item = items.back();
  const int d = item.array.rank++;
  item.array.lower[d] = lower;
  item.array.extent[d] = upper < lower ? 0 : upper - lower + 1;
  item.array.stride[d] = stride;
  item.span = Span::of_elements(item.array, item.element_bytes);
}

// Turns the last item, a single structure, into its allocatable or pointer component at this offset.
void fortlift_follow(Index offset, Index rank, Index bytes, Index is_pointer) {
  Item& item = items.back();
  Descriptor descriptor{};
  if (item.array.base) std::memcpy(&descriptor, item.array.base + offset, descriptor_bytes(int(rank)));
  item.array = descriptor.base ? array_of(descriptor, int(rank), is_pointer ? descriptor.span : bytes) : Argument{};
  item.element_bytes = bytes;
  item.span = Span::of_elements(item.array, bytes);
}

// Makes one item of the rows that have just been described.
void fortlift_gather(const char* name, const char* roles, Index outer_rank, Index rank, Index bytes, Index bound) {
  Item item{name, 0, {}, bytes, false, {}};
  parse_roles(roles, item);
  auto first = items.end();
  while (first != items.begin() && first[-1].has(row)) --first;
  item.rows.assign(first, items.end());
  items.erase(first, items.end());
  item.array.rank = int(rank);
  item.outer_rank = int(outer_rank);
  item.bound = int(bound);
  items.push_back(std::move(item));
}

// These tell more of the last item.
void fortlift_block(Index number) { items.back().block = number; }
void fortlift_layout(const char* text) { items.back().layout = read_layout(text); }
void fortlift_pick(Index subscript) { items.back().picks.push_back(subscript); }

}  // extern "C"
}  // namespace fortlift
