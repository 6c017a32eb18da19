#include "guards.h"

#include <algorithm>
#include <cstdlib>

namespace fortlift {
namespace {

constexpr Index largest_extent = 0x7fff0000;  // a core counts in 32 bits, and a tile may reach past the end
constexpr double most_temporary_bytes = 1u << 31;

// What a footprint touches in this run.
struct Reach {
  const Footprint* footprint = nullptr;  // null for one of a temporary, which needs no check
  std::vector<int> axes;
  int bytes = 0;
  bool anywhere = false;  // only the device knows the subscripts
  bool linear = false;
  Lattice lattice;
  Range range;  // empty if it does not happen at all
};

bool is_argument(const Call& call, const Footprint& footprint) {
  return footprint.access.variable < call.nest.arguments;
}

Reach reach_of(const Call& call, const Footprint& footprint) {
  const Access& access = footprint.access;
  Reach reach;
  reach.footprint = &footprint;
  reach.axes = footprint.axes;
  reach.bytes = call.variable(access).bytes;
  reach.anywhere = !access.subscripts && call.variables()[access.variable].rank > 0;
  reach.linear = access.linear && !reach.anywhere;
  const bool has_points =
      std::all_of(reach.axes.begin(), reach.axes.end(), [&](int axis) { return call.extent(axis); });
  if (!has_points || (!access.guard_varies && !call.happens(access, {}))) return reach;
  reach.range = call.mapped(access);
  if (reach.linear) {
    reach.lattice = call.lattice(access, reach.axes);
    reach.range = reach.range & reach.lattice.bytes;
  }
  return reach;
}

bool stays_in_bounds(const Call& call, const Reach& reach) {
  const Access& access = reach.footprint->access;
  if (!reach.footprint->certain || (reach.linear && reach.lattice.in_bounds)) return true;
  if (!access.guard_varies && !call.happens(access, {})) return true;
  return call.for_each_point(
      reach.axes, [&](const Coordinates& at) { return !call.happens(access, at) || call.element(access, at); });
}

// Whether an address tells the point of `axes`: so it is if each stride clears all that the smaller ones span.
bool tells_points_apart(const Call& call, const Reach& reach, const std::vector<int>& axes) {
  std::vector<std::pair<Index, Index>> strides;
  for (int axis : reach.axes) {
    const Index stride = std::abs(reach.lattice.stride[axis]);
    const bool matters = stride || std::count(axes.begin(), axes.end(), axis);
    if (matters && call.extent(axis) > 1) strides.emplace_back(stride, call.extent(axis));
  }
  std::sort(strides.begin(), strides.end());
  Index spanned = reach.bytes;
  for (auto [stride, extent] : strides) {
    if (stride < spanned) return false;
    spanned += stride * (extent - 1);
  }
  return true;
}

// The slow and sure way: lists the written elements, and looks up each element of the other access. Each goes with
// its point of the `same` axes, as one number.
bool meet_by_inspection(const Call& call, const Reach& write, const Reach& other, const std::vector<int>* same) {
  const auto visit_elements = [&](const Reach& reach, auto visit) {
    return call.for_each_point(reach.axes, [&](const Coordinates& at) {
      const char* element =
          call.happens(reach.footprint->access, at) ? call.element(reach.footprint->access, at) : nullptr;
      Index point = 0;
      for (size_t k = 0; same && k < same->size(); ++k) point = point * call.extent((*same)[k]) + at[(*same)[k]];
      return !element || visit(address_of(element), point);
    });
  };
  std::vector<std::pair<Address, Index>> written;
  visit_elements(write, [&](Address address, Index point) {
    if (written.empty() || written.back() != std::pair(address, point)) written.emplace_back(address, point);
    return true;
  });
  std::sort(written.begin(), written.end());
  written.erase(std::unique(written.begin(), written.end()), written.end());
  return !visit_elements(other, [&](Address address, Index point) {
    auto found =
        std::lower_bound(written.begin(), written.end(), std::pair<Address, Index>(address - write.bytes + 1, 0));
    for (; found != written.end() && found->first < address + other.bytes; ++found) {
      if (!same || found->second != point) return false;
    }
    return true;
  });
}

// Whether they share a byte. With `same`, that does no harm where those axes agree.
bool meet(const Call& call, const Reach& write, const Reach& other, const std::vector<int>* same) {
  if ((write.range & other.range).empty()) return false;
  if (write.anywhere || other.anywhere) return true;
  if (write.linear && other.linear) {
    const Lattice &first = write.lattice, &second = other.lattice;
    if (apart(first, write.bytes, second, other.bytes, 0)) return false;
    const bool alike = first.origin == second.origin && first.stride == second.stride && write.bytes == other.bytes;
    if (same && alike && write.axes == other.axes && tells_points_apart(call, write, *same)) return false;
  }
  return meet_by_inspection(call, write, other, same);
}

// Of a variable that is written with another variable.
std::string overlap(const Call& call, const std::vector<Reach>& reaches) {
  for (const Reach& write : reaches) {
    for (const Reach& other : reaches) {
      if (!write.footprint || !other.footprint || !write.footprint->writes) continue;
      const Footprint &first = *write.footprint, &second = *other.footprint;
      if (first.access.variable == second.access.variable) continue;
      // An iteration may read through one name what it later writes through another.
      const bool reads_first =
          !second.writes && 0 <= second.order && second.order < first.order && write.axes == other.axes;
      if (meet(call, write, other, reads_first ? &write.axes : nullptr)) {
        return std::string(call.variable(first.access).name) + " and " + call.variable(second.access).name +
               " overlap in memory; pass separate arrays";
      }
    }
  }
  return {};
}

std::string too_large(const Call& call) {
  for (size_t number = 0; number < call.nest.axes.size(); ++number) {
    const Axis& axis = nth(call.nest.axes, number);
    if (axis.most && call.extent(number) > axis.most) {
      return "it reduces into an array of more than " + std::to_string(axis.most) + " elements; reduce into fewer";
    }
    if (call.extent(number) > largest_extent) {
      return std::string(axis.name) + " has more iterations than a core can count; split that loop";
    }
  }
  for (const Variable& variable : call.nest.variables) {
    double bytes = variable.bytes;
    for (int axis : variable.shape) bytes *= call.extent(axis);
    if (bytes > most_temporary_bytes) {
      return std::string("a copy of ") + variable.name + " for each iteration needs over 2 GiB; split the loop";
    }
  }
  return {};
}

}  // namespace

std::string objection(const Call& call) {
  if (std::string why = too_large(call); !why.empty()) return why;
  std::vector<Reach> reaches;
  for (const Footprint& footprint : call.nest.footprints) {
    reaches.push_back(is_argument(call, footprint) ? reach_of(call, footprint) : Reach{});
    if (reaches.back().footprint && !stays_in_bounds(call, reaches.back())) {
      return std::string("it reaches outside the bounds of ") + call.variable(footprint.access).name +
             ", or outside the part that is mapped; check the subscripts and the map clause";
    }
  }
  for (const Doubt& doubt : call.nest.doubts) {
    const std::vector<int> axes = doubt.axes;
    if (meet(call, reaches[doubt.write], reaches[doubt.other], &axes)) {
      return std::string("with these values, one iteration writes an element of ") +
             call.variable(reaches[doubt.write].footprint->access).name +
             " that another also uses; give each iteration elements of its own";
    }
  }
  return overlap(call, reaches);
}

}  // namespace fortlift
