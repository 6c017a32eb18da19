// One run of a loop: its variables, the extents of its axes, and where its accesses lead.
#pragma once

#include <array>
#include <vector>

#include "fortlift_nest.h"

namespace fortlift {

// Addresses are integers here, since many lie outside any object.
using Address = Index;
using Coordinates = std::array<Index, most_loop_axes>;

inline Address address_of(const char* pointer) { return reinterpret_cast<Address>(pointer); }
inline char* pointer_to(Address address) { return reinterpret_cast<char*>(address); }

template <typename T>
const T& nth(const List<T>& list, Index number) {
  return list.begin()[number];
}

struct Range {
  Address begin = 0, end = 0;
  bool empty() const { return begin >= end; }
  bool holds(Range inner) const { return begin <= inner.begin && inner.end <= end; }
  Range operator&(Range other) const { return {index::max(begin, other.begin), index::min(end, other.end)}; }
};

// A linear access over a box of iterations.
struct Lattice {
  Address origin = 0;
  Coordinates stride{};
  Range bytes;
  std::array<Range, max_rank> subscripts;
  Index pitch = 0;  // every address is the origin plus a multiple of this
  bool in_bounds = true;
};

class Call {
 public:
  Call(const Nest& nest, const Argument* arguments);
  Call(const Call&) = delete;
  ~Call();

  const Nest& nest;

  // Drops an axis's last iterations.
  void shorten(int axis, Index extent) { extents_[axis] = extent; }
  void allocate_temporaries();
  Variables variables() const { return variables_.data(); }
  Index extent(int axis) const { return extents_[axis]; }
  void report_extents(Usage& usage) const;
  const Variable& variable(const Access& access) const { return nth(nest.variables, access.variable); }
  Range mapped(const Access& access) const;

  bool happens(const Access& access, const Coordinates& at) const;
  Address address(const Access& access, const Coordinates& at) const;
  // Returns null if a subscript is out of bounds, or the element is not mapped.
  char* element(const Access& access, const Coordinates& at) const;
  Lattice lattice(const Access& access, const std::vector<int>& axes) const;

  // Calls `visit` at each point of the axes, until it returns false. Says whether it reached the end.
  template <typename Visit>
  bool for_each_point(const std::vector<int>& axes, Visit visit) const {
    Coordinates at{};
    for (int axis : axes) {
      if (extents_[axis] == 0) return true;
    }
    while (visit(at)) {
      auto axis = axes.rbegin();
      for (; axis != axes.rend() && ++at[*axis] == extents_[*axis]; ++axis) at[*axis] = 0;
      if (axis == axes.rend()) return true;
    }
    return false;
  }

 private:
  std::vector<Argument> variables_;
  Coordinates extents_{};
};

// Whether two lattices, of elements of these sizes, certainly share no byte. If they lie in one array, `common_rank`
// is its rank, and their subscripts are compared too; otherwise it is 0.
bool apart(const Lattice& first, int first_bytes, const Lattice& second, int second_bytes, int common_rank);

}  // namespace fortlift
