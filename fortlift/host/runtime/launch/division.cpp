#include "launch/division.h"

#include <algorithm>

namespace fortlift {
namespace {

// The NPU does not snoop the CPU's caches, and a sync acts on whole lines.
constexpr Index cache_line = 64;
constexpr Index seams[] = {0, 1, 2, 4, 16, 64};  // how many iterations at an end of the CPU's part may have to wait

struct Write {
  Range bytes, mapped;
  Index stride;  // along the axis; 0 if any iteration may write any of the bytes
};

std::vector<Write> writes_of(const Call& call, int axis, const std::vector<bool>& reduced) {
  std::vector<Write> writes;
  for (const Footprint& footprint : call.nest.footprints) {
    const Access& access = footprint.access;
    if (!footprint.writes || access.variable >= call.nest.arguments || reduced[access.variable]) continue;
    const Range mapped = call.mapped(access);
    if (access.linear && access.subscripts) {
      const Lattice lattice = call.lattice(access, footprint.axes);
      writes.push_back({lattice.bytes, mapped, lattice.stride[axis]});
    } else {
      writes.push_back({mapped, mapped, 0});
    }
  }
  return writes;
}

// From the first line that a piece writes to the last, since a sync takes in the gaps too.
Range lines(const Write& write, Piece piece, Index iterations) {
  const Index before = index::mul(piece.begin, write.stride), after = index::mul(iterations - piece.end, write.stride);
  const Range& all = write.bytes;
  Range bytes = write.stride < 0 ? Range{index::sub(all.begin, after), index::add(all.end, before)}
                                 : Range{index::add(all.begin, before), index::sub(all.end, after)};
  bytes = bytes & write.mapped;
  return bytes.empty() ? Range{} : Range{bytes.begin / cache_line, (bytes.end - 1) / cache_line + 1};
}

bool is_safe(const Division& division, const std::vector<Write>& writes) {
  for (const Write& first : writes) {
    const Range device = lines(first, {0, division.on_device}, division.iterations);
    for (const Write& second : writes) {
      if (!(device & lines(second, division.concurrent, division.iterations)).empty()) return false;
    }
  }
  return true;
}

}  // namespace

int outermost_axis(const Nest& nest) {
  int axis = -1;
  for (const Footprint& footprint : nest.footprints) {
    if (footprint.axes.size() == 0) continue;
    if (axis >= 0 && axis != nth(footprint.axes, 0)) return -1;
    axis = nth(footprint.axes, 0);
  }
  return axis;
}

Division divide(const Call& call, int axis, Index wanted, const std::vector<bool>& reduced) {
  const Index iterations = call.extent(axis), cut = iterations - wanted;
  if (wanted == 0 || cut == 0) return {iterations, cut, {cut, iterations}};
  const std::vector<Write> writes = writes_of(call, axis, reduced);
  // The CPU's last iterations may adjoin the device's first, as when a loop over i writes a(i, 1) and a(i, 2).
  for (Index last : seams) {
    for (Index first : seams) {
      const Division division{iterations, cut, {cut + first, iterations - last}};
      if (!division.concurrent.empty() && is_safe(division, writes)) return division;
    }
  }
  return {iterations, iterations, {}};
}

}  // namespace fortlift
