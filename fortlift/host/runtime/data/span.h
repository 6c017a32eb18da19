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
  Index bytes() const { return end - begin; }  // with the gaps
  bool contains(const char* first, Index bytes) const;
  bool contains(const Span& other) const;
  bool overlaps(const Span& other) const;

  template <class Test>
  bool any_run(Test test) const;
  template <class Visit>
  void each_run(Visit visit) const;
  // Visits the bytes that two spans share.
  template <class Visit>
  void each_shared_run(const Span& other, Visit visit) const;
};

// Steps through a span's runs in ascending order.
class RunCursor {
 public:
  explicit RunCursor(const Span& span) : span_(span), first_(span.empty() ? nullptr : span.begin) {}

  explicit operator bool() const { return first_; }
  char* begin() const { return first_; }
  char* end() const { return first_ + span_.run; }

  void advance() {
    int d = 0;
    for (; d < span_.rank && ++count_[d] == span_.extent[d]; ++d) {
      first_ -= (span_.extent[d] - 1) * span_.stride[d];
      count_[d] = 0;
    }
    first_ = d == span_.rank ? nullptr : first_ + span_.stride[d];
  }

 private:
  const Span& span_;
  char* first_;
  Index count_[max_rank] = {};
};

template <class Test>
bool Span::any_run(Test test) const {
  for (RunCursor at(*this); at; at.advance()) {
    if (test(at.begin(), run)) return true;
  }
  return false;
}

template <class Visit>
void Span::each_run(Visit visit) const {
  for (RunCursor at(*this); at; at.advance()) visit(at.begin(), run);
}

template <class Visit>
void Span::each_shared_run(const Span& other, Visit visit) const {
  for (RunCursor mine(*this), theirs(other); mine && theirs;) {
    char* from = mine.begin() > theirs.begin() ? mine.begin() : theirs.begin();
    RunCursor& ends_first = mine.end() < theirs.end() ? mine : theirs;
    if (from < ends_first.end()) visit(from, ends_first.end() - from);
    ends_first.advance();
  }
}

}  // namespace fortlift
