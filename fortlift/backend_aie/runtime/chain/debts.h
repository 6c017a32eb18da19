// Copies that are put off past the end of a chain.
//
// In `old = new; new = f(old)`, a reduction would have the pass store both. But the values of `old` are still in the
// buffer that `new` has just left, and the next step usually overwrites them unread.
#pragma once

#include "chain/division.h"

namespace fortlift::aie::chain {

// That box of the field is stale. Its values are in the source's other buffer.
struct Debt {
  Field field, source;
  Box box;
  Triple shift;
};

class Debts {
 public:
  // It stops once they have to be paid more often than not.
  bool are_worthwhile() const { return lately_paid_ < 2; }
  void add(const Pass& pass);

  // Each removes those that it gives, which must then be paid.
  std::vector<Debt> due_before(const Chain& chain);
  std::vector<Debt> due_before_using(Range range);
  // Nothing will read those bytes again.
  void forgive(Range range);

 private:
  template <typename Test>
  std::vector<Debt> take(Test test);

  std::vector<Debt> debts_;
  int lately_paid_ = 0;
};

}  // namespace fortlift::aie::chain
