// A deferred run of a loop.
#pragma once

#include <list>

#include "chain/stages.h"

namespace fortlift::aie::chain {

// It has all that it needs to run in a chain, or by itself after all.
struct Waiting {
  // Nothing if it cannot be in a chain. It reads the loop's scalars, which may itself make deferred work fall due.
  static std::optional<Waiting> of(const Loop& loop, const Call& call, const char* place);

  const Loop* loop;
  const char* place;
  std::vector<Field> fields;
  std::vector<Stage> stages;
  std::vector<Argument> arguments;
  std::list<std::vector<char>> kept;  // the values that its small arguments had
  std::vector<Range> used;            // the device memory that it still needs
  bool can_wait;                      // it gives the host no result, and needs nothing that the CPU may change unseen
};

}  // namespace fortlift::aie::chain
