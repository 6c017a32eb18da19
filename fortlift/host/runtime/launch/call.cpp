#include "launch/call.h"

#include <algorithm>
#include <numeric>

#include "elements.h"
#include "data/table.h"

namespace fortlift {
namespace {

Address locate(const Argument& variable, const Index* subscripts) {
  Address address = address_of(variable.base);
  for (int d = 0; d < variable.rank; ++d) {
    address = index::add(address, index::mul(index::sub(subscripts[d], variable.lower[d]), variable.stride[d]));
  }
  return address;
}

Range mapped_bytes(const Argument& variable) { return {address_of(variable.begin), address_of(variable.end)}; }

// Old code declares a last dimension as 1 or *, so only the mapping bounds that one.
bool within_bounds(const Argument& variable, int dimension, Index subscript) {
  const std::uint64_t place = index::sub(subscript, variable.lower[dimension]);
  return dimension + 1 == variable.rank || place < std::uint64_t(variable.extent[dimension]);
}

}  // namespace

Index index::element(const Argument& variable, int bytes, std::initializer_list<Index> subscripts) {
  const Address address = locate(variable, subscripts.begin());
  const bool is_mapped = mapped_bytes(variable).holds({address, add<Index>(address, bytes)});
  if (!is_mapped) return 0;
  touch(variable, Touch::reads);
  return load_integer(pointer_to(address), bytes);
}

Index index::upper_bound(const Argument& variable, int dimension) {
  Index extent = variable.extent[dimension];
  if (extent == 0 && dimension + 1 == variable.rank && variable.begin < variable.end &&
      variable.stride[dimension] > 0) {
    extent = (variable.end - variable.base + variable.stride[dimension] - 1) / variable.stride[dimension];
  }
  return variable.lower[dimension] + extent - 1;
}

Call::Call(const Nest& nest, const Argument* arguments)
    : nest(nest), variables_(arguments, arguments + nest.arguments) {
  // Until it is allocated, a temporary has no elements, and a subscript that reads one gets 0.
  variables_.resize(nest.variables.size());
  for (size_t number = 0; number < nest.axes.size(); ++number) {
    const Axis& axis = nth(nest.axes, number);
    for_each_point(axis.varies_along, [&](const Coordinates& at) {
      extents_[number] = std::max(extents_[number], axis.trips(variables(), at.data()));
      return true;
    });
  }
}

Call::~Call() {
  for (size_t number = nest.arguments; number < variables_.size(); ++number) {
    if (variables_[number].begin) free_device(variables_[number].begin);
  }
}

void Call::allocate_temporaries() {
  for (size_t number = nest.arguments; number < nest.variables.size(); ++number) {
    const Variable& variable = nth(nest.variables, number);
    Argument temporary{};
    Index bytes = variable.bytes;
    for (int axis : variable.shape) {
      temporary.extent[temporary.rank] = extents_[axis];
      temporary.stride[temporary.rank++] = bytes;
      bytes *= extents_[axis];
    }
    temporary.base = temporary.begin = allocate_untouched(bytes);
    if (!temporary.base) {
      fail("no device memory for the %lld bytes of %s", static_cast<long long>(bytes), variable.name);
    }
    temporary.end = temporary.begin + bytes;
    variables_[number] = temporary;
  }
}

void Call::report_extents(Usage& usage) const {
  usage.nest = &nest;
  std::copy(extents_.begin(), extents_.end(), usage.extents);
}

Range Call::mapped(const Access& access) const { return mapped_bytes(variables_[access.variable]); }

bool Call::happens(const Access& access, const Coordinates& at) const {
  return !access.guard || access.guard(variables(), at.data());
}

Address Call::address(const Access& access, const Coordinates& at) const {
  Index subscripts[max_rank];
  if (access.subscripts) access.subscripts(variables(), at.data(), subscripts);
  return locate(variables_[access.variable], subscripts);
}

char* Call::element(const Access& access, const Coordinates& at) const {
  const Argument& array = variables_[access.variable];
  Index subscripts[max_rank];
  if (access.subscripts) access.subscripts(variables(), at.data(), subscripts);
  for (int d = 0; d < array.rank; ++d) {
    if (!within_bounds(array, d, subscripts[d])) return nullptr;
  }
  const Address address = locate(array, subscripts);
  const Range bytes{address, index::add<Index>(address, variable(access).bytes)};
  return mapped(access).holds(bytes) ? pointer_to(address) : nullptr;
}

Lattice Call::lattice(const Access& access, const std::vector<int>& axes) const {
  using namespace index;
  const Argument& array = variables_[access.variable];
  Lattice lattice;
  Coordinates at{};
  Index first[max_rank], next[max_rank];
  if (access.subscripts) access.subscripts(variables(), at.data(), first);
  lattice.origin = locate(array, first);
  lattice.bytes = {lattice.origin, add<Index>(lattice.origin, variable(access).bytes)};
  for (int d = 0; d < array.rank; ++d) lattice.subscripts[d] = {first[d], add<Index>(first[d], 1)};

  const auto widen = [](Range& range, Index reach) {
    Index& side = reach < 0 ? range.begin : range.end;
    side = add(side, reach);
  };
  for (int axis : axes) {
    if (!access.subscripts) break;
    at[axis] = 1;
    access.subscripts(variables(), at.data(), next);
    at[axis] = 0;
    const Index steps = max<Index>(extents_[axis] - 1, 0), stride = sub(locate(array, next), lattice.origin);
    lattice.stride[axis] = stride;
    widen(lattice.bytes, mul(stride, steps));
    for (int d = 0; d < array.rank; ++d) widen(lattice.subscripts[d], mul(sub(next[d], first[d]), steps));
    if (steps > 0) lattice.pitch = std::gcd(lattice.pitch, stride);
  }

  lattice.in_bounds = !lattice.bytes.empty() && mapped(access).holds(lattice.bytes);
  for (int d = 0; d < array.rank; ++d) {
    const Range used = lattice.subscripts[d];
    lattice.in_bounds &= within_bounds(array, d, used.begin) && within_bounds(array, d, sub<Index>(used.end, 1));
  }
  return lattice;
}

bool apart(const Lattice& first, int first_bytes, const Lattice& second, int second_bytes, int common_rank) {
  if ((first.bytes & second.bytes).empty()) return true;
  for (int d = 0; d < common_rank; ++d) {
    if ((first.subscripts[d] & second.subscripts[d]).empty()) return true;
  }
  // Interleaved, as two components of an array of structures are.
  const Index pitch = std::gcd(first.pitch, second.pitch);
  const Index gap = pitch ? ((second.origin - first.origin) % pitch + pitch) % pitch : 0;
  return gap >= first_bytes && gap + second_bytes <= pitch;
}

}  // namespace fortlift
