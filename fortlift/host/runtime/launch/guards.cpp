#include "launch/guards.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>

namespace fortlift {
namespace {

constexpr Index largest_extent = 0x7fff0000;  // a core counts in 32 bits, and a tile may reach past the end
constexpr double most_temporary_bytes = 1u << 31;
constexpr size_t most_inspected = 1u << 28;  // elements, whose list then takes 4 GiB

enum class Meeting { no, yes, too_many_to_tell };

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
Meeting meet_by_inspection(const Call& call, const Reach& write, const Reach& other, const std::vector<int>* same) {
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
  const bool is_listed = visit_elements(write, [&](Address address, Index point) {
    if (written.empty() || written.back() != std::pair(address, point)) written.emplace_back(address, point);
    return written.size() < most_inspected;
  });
  if (!is_listed) return Meeting::too_many_to_tell;
  std::sort(written.begin(), written.end());
  written.erase(std::unique(written.begin(), written.end()), written.end());
  const bool are_apart = visit_elements(other, [&](Address address, Index point) {
    auto found =
        std::lower_bound(written.begin(), written.end(), std::pair<Address, Index>(address - write.bytes + 1, 0));
    for (; found != written.end() && found->first < address + other.bytes; ++found) {
      if (!same || found->second != point) return false;
    }
    return true;
  });
  return are_apart ? Meeting::no : Meeting::yes;
}

// Whether all the elements of two variables take turns in memory, as the halves of complex numbers do.
bool interleave(const Call& call, const Reach& first, const Reach& second) {
  const Argument& one = call.variables()[first.footprint->access.variable];
  const Argument& other = call.variables()[second.footprint->access.variable];
  Index pitch = 0;
  for (const Argument* each : {&one, &other}) {
    for (int d = 0; d < each->rank; ++d) pitch = each->extent[d] == 1 ? pitch : std::gcd(pitch, each->stride[d]);
  }
  if (pitch == 0) return false;
  const Index offset = ((address_of(other.base) - address_of(one.base)) % pitch + pitch) % pitch;
  return offset >= first.bytes && pitch - offset >= second.bytes;
}

// Whether they share a byte. With `same`, that does no harm where those axes agree.
Meeting meet(const Call& call, const Reach& write, const Reach& other, const std::vector<int>* same) {
  if ((write.range & other.range).empty()) return Meeting::no;
  if (write.anywhere || other.anywhere) return interleave(call, write, other) ? Meeting::no : Meeting::yes;
  if (write.linear && other.linear) {
    const Lattice &first = write.lattice, &second = other.lattice;
    if (apart(first, write.bytes, second, other.bytes, 0)) return Meeting::no;
    const bool alike = first.origin == second.origin && first.stride == second.stride && write.bytes == other.bytes;
    if (same && alike && write.axes == other.axes && tells_points_apart(call, write, *same)) return Meeting::no;
  }
  return meet_by_inspection(call, write, other, same);
}

std::string name_of(const Call& call, const Footprint& footprint) { return call.variable(footprint.access).name; }

std::string too_many_to_tell(const Call& call, const Footprint& write) {
  return "it writes too many elements of " + name_of(call, write) +
         " to check that no other iteration uses them; run fewer iterations at a time";
}

// Says which variable that is written overlaps another variable.
std::string overlap(const Call& call, const std::vector<Reach>& reaches) {
  for (const Reach& write : reaches) {
    for (const Reach& other : reaches) {
      if (!write.footprint || !other.footprint || !write.footprint->writes) continue;
      const Footprint &first = *write.footprint, &second = *other.footprint;
      if (first.access.variable == second.access.variable) continue;
      // An iteration may read through one name what it later writes through another.
      const bool reads_first =
          !second.writes && 0 <= second.order && second.order < first.order && write.axes == other.axes;
      const Meeting meeting = meet(call, write, other, reads_first ? &write.axes : nullptr);
      if (meeting == Meeting::too_many_to_tell) return too_many_to_tell(call, first);
      if (meeting == Meeting::yes) {
        return name_of(call, first) + " and " + name_of(call, second) +
               " overlap in memory; if they are not meant to, pass separate arrays";
      }
    }
  }
  return {};
}

// A core tells whether two subscripts name one element by their low 32 bits.
std::string too_far_apart(const Call& call, const std::vector<Reach>& reaches) {
  for (const Reach& write : reaches) {
    if (!write.footprint || !write.footprint->writes || write.range.empty()) continue;
    const Access& access = write.footprint->access;
    const Index* extents = call.variables()[access.variable].extent;
    const Index period = Index{write.bytes} << 32;
    if (call.mapped(access).end - call.mapped(access).begin <= period) continue;
    const auto may_be_long = [](Index extent) { return extent == 0 || extent > Index{1} << 32; };
    if (std::none_of(extents, extents + call.variables()[access.variable].rank, may_be_long)) continue;
    for (const Reach& other : reaches) {
      if (!other.footprint || other.footprint->access.variable != access.variable || other.range.empty()) continue;
      const Index distance = std::max(write.range.end - other.range.begin, other.range.end - write.range.begin);
      if (other.footprint->access.subscripts != access.subscripts && distance > period) {
        return "it uses elements of " + name_of(call, *write.footprint) +
               " that lie further apart than a core can count";
      }
    }
  }
  return {};
}

std::string too_large(const Call& call) {
  for (size_t number = 0; number < call.nest.axes.size(); ++number) {
    const Axis& axis = nth(call.nest.axes, number);
    if (axis.most && call.extent(number) > axis.most) {
      return "it reduces into an array of more than " + std::to_string(axis.most) +
             " elements; divide them among smaller arrays";
    }
    if (call.extent(number) > largest_extent) {
      return std::string(axis.name) + " has more iterations than a core can count; do it in pieces of up to " +
             std::to_string(largest_extent);
    }
    const auto has_room = [&](const Coordinates& at) {
      return call.extent(number) <= axis.room(call.variables(), at.data());
    };
    if (axis.room && !call.for_each_point(axis.varies_along, has_room)) {
      return std::string("the limits of ") + axis.name + " are so large that a core's count would overflow";
    }
  }
  for (const Variable& variable : call.nest.variables) {
    double bytes = variable.bytes;
    for (int axis : variable.shape) bytes *= call.extent(axis);
    if (bytes > most_temporary_bytes) {
      return std::string("a copy of ") + variable.name +
             " for each iteration needs over 2 GiB; run fewer iterations at a time";
    }
  }
  return {};
}

}  // namespace

std::string objection(const Call& call) {
  for (const Assumption& assumption : call.nest.assumptions) {
    if (!assumption.holds(call.variables(), nullptr)) return assumption.objection;
  }
  if (std::string why = too_large(call); !why.empty()) return why;
  std::vector<Reach> reaches;
  for (const Footprint& footprint : call.nest.footprints) {
    reaches.push_back(is_argument(call, footprint) ? reach_of(call, footprint) : Reach{});
    if (reaches.back().footprint && !stays_in_bounds(call, reaches.back())) {
      return "it reaches outside the bounds of " + name_of(call, footprint) + overrun_words;
    }
  }
  if (std::string why = too_far_apart(call, reaches); !why.empty()) return why;
  for (const Doubt& doubt : call.nest.doubts) {
    const std::vector<int> axes = doubt.axes;
    const Footprint& write = nth(call.nest.footprints, doubt.write);
    const Meeting meeting = meet(call, reaches[doubt.write], reaches[doubt.other], &axes);
    if (meeting == Meeting::too_many_to_tell) return too_many_to_tell(call, write);
    if (meeting == Meeting::yes) {
      return "with these values, one iteration writes an element of " + name_of(call, write) +
             " that another also uses; if that is not meant, give each iteration elements of its own";
    }
  }
  return overlap(call, reaches);
}

}  // namespace fortlift
