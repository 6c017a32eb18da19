// Boxes of elements or iterations. A chain has three dimensions: along a row, across a slice, and from slice to slice.
#pragma once

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "fortlift_loop.h"

namespace fortlift::aie::chain {

enum : int { X, Y, Z };
using Triple = std::array<Index, 3>;

constexpr Index parts_of(Index whole, Index part) { return (whole + part - 1) / part; }
constexpr Index rounded_up(Index number, Index unit) { return parts_of(number, unit) * unit; }

struct Box {
  Triple begin{}, end{};

  Index size(int d) const { return end[d] - begin[d]; }
  bool empty() const { return size(X) <= 0 || size(Y) <= 0 || size(Z) <= 0; }
  Index rows() const { return empty() ? 0 : size(Y) * size(Z); }
  Index volume() const { return size(X) * rows(); }
  bool operator==(const Box& other) const { return begin == other.begin && end == other.end; }
  bool holds(const Box& inner) const {
    const auto spans = [&](int d) { return begin[d] <= inner.begin[d] && inner.end[d] <= end[d]; };
    return spans(Z) && spans(X) && spans(Y);
  }
  bool meets(const Box& other) const {
    const auto overlaps = [&](int d) { return std::max(begin[d], other.begin[d]) < std::min(end[d], other.end[d]); };
    return overlaps(Z) && overlaps(X) && overlaps(Y);
  }

  Box operator&(const Box& other) const {
    const Triple &from = other.begin, &to = other.end;
    return {{std::max(begin[X], from[X]), std::max(begin[Y], from[Y]), std::max(begin[Z], from[Z])},
            {std::min(end[X], to[X]), std::min(end[Y], to[Y]), std::min(end[Z], to[Z])}};
  }
  // The least box that holds both.
  Box operator|(const Box& other) const {
    if (empty() || other.empty()) return empty() ? other : *this;
    const Triple &from = other.begin, &to = other.end;
    return {{std::min(begin[X], from[X]), std::min(begin[Y], from[Y]), std::min(begin[Z], from[Z])},
            {std::max(end[X], to[X]), std::max(end[Y], to[Y]), std::max(end[Z], to[Z])}};
  }
  Box with(int d, Index from, Index to) const {
    Box box = *this;
    box.begin[d] = from;
    box.end[d] = to;
    return box;
  }
  Box moved(int d, Index by) const { return with(d, begin[d] + by, end[d] + by); }
  Box row(Index y, Index z) const { return {{begin[X], y, z}, {end[X], y + 1, z + 1}}; }

  // Visits what is left without `hole`, which lies within it. Rows stay whole where they can.
  template <typename Visit>
  void around(const Box& hole, Visit visit) const {
    if (hole.holds(*this)) return;
    Box rest = *this;
    for (int d : {Z, Y, X}) {
      if (rest.begin[d] < hole.begin[d]) visit(rest.with(d, rest.begin[d], hole.begin[d]));
      if (hole.end[d] < rest.end[d]) visit(rest.with(d, hole.end[d], rest.end[d]));
      rest = rest.with(d, hole.begin[d], hole.end[d]);
    }
  }
};

using Boxes = std::vector<Box>;

// Whether to work on the box that holds both costs no more than on each. Starting a row costs as much as some elements.
inline bool belong_together(const Box& first, const Box& second) {
  const auto cost = [](const Box& box) { return double(box.size(X) + 48) * box.size(Y) * box.size(Z); };
  return cost(first | second) <= cost(first) + cost(second);
}

// Afterwards one of the boxes holds `box`.
inline void include(Boxes& boxes, Box box) {
  for (auto each = boxes.begin(); each != boxes.end();) {
    if (each->holds(box)) return;
    if (!belong_together(*each, box)) {
      ++each;
      continue;
    }
    box = box | *each;
    boxes.erase(each);
    each = boxes.begin();
  }
  boxes.push_back(box);
}

}  // namespace fortlift::aie::chain
