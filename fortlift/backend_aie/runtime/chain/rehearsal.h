// `fortlift check` runs each loop alone. So that it checks chains too, the loops run twice more, on copies of their
// arrays: once deferred, and once one by one.
#pragma once

#include <string>

#include "chain/deferrals.h"

namespace fortlift::aie::chain {

class Rehearsal {
 public:
  // Comes before the loop's real run.
  void add(const Loop& loop, const Call& call, const char* place);
  // The copies do not follow what the host does to the arrays, so the chain ends where it would in earnest.
  void end_if_it_has(Range range);

  std::atomic<bool> is_idle{true};

 private:
  struct Twins {
    Range original;
    std::string before;
    char *chained, *alone;
    const char* writer;  // the place of the last loop that wrote them
    const Variable* variable;
    Argument argument;  // of that loop, as it ran alone
  };
  Twins* twins_of(const Argument& argument);
  void end();

  Deferrals deferrals_{Runner::Choice::chains};
  std::list<Twins> twins_;
  size_t loops_ = 0;
};

}  // namespace fortlift::aie::chain
