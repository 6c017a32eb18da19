// The bytes that a variable or an array section occupies, whatever the order of its dimensions.
#pragma once

#include "fortlift_loop.h"

namespace fortlift {

// Equal runs of bytes, laid out on a grid whose strides are positive and ascending.
struct Span {
  char* begin = nullptr;
  char* end = nullptr;
  Index run = 0;
  int rank = 0;
  Index extent[max_rank] = {};
  Index stride[max_rank] = {};

  static Span of_bytes(char* begin, Index bytes);
  static Span of_elements(const Argument& array, Index element_bytes);

  bool empty() const { return begin == end; }
  bool dense() const { return rank == 0; }
  bool contains(const char* first, Index bytes) const;
  bool contains(const Span& other) const;
  bool overlaps(const Span& other) const;

  // Whether test(first, bytes) holds for some run. The runs are tried in ascending order.
  template <class Test>
  bool any_run(Test test) const {
    if (empty()) return false;
    Index count[max_rank] = {};
    for (char* first = begin;;) {
      if (test(first, run)) return true;
      int d = 0;
      for (; d < rank && ++count[d] == extent[d]; ++d) {
        first -= (extent[d] - 1) * stride[d];
        count[d] = 0;
      }
      if (d == rank) return false;
      first += stride[d];
    }
  }

  template <class Visit>
  void each_run(Visit visit) const {
    any_run([&](char* first, Index bytes) {
      visit(first, bytes);
      return false;
    });
  }

  // Visits the bytes that two spans share.
  template <class Visit>
  void each_shared_run(const Span& other, Visit visit) const {
    if (dense() && !other.dense()) return other.each_shared_run(*this, visit);
    each_run([&](char* first, Index bytes) {
      if (other.contains(first, bytes)) return visit(first, bytes);
      Span mine = of_bytes(first, bytes);
      if (mine.end <= other.begin || other.end <= first) return;
      other.each_run([&](char* theirs, Index their_bytes) {
        char* from = theirs > first ? theirs : first;
        char* to = theirs + their_bytes < mine.end ? theirs + their_bytes : mine.end;
        if (from < to) visit(from, to - from);
      });
    });
  }
};

}  // namespace fortlift
