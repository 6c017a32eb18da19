// A queue of deferred loops, and what makes them fall due.
#pragma once

#include <atomic>

#include "chain/runner.h"
#include "coherence.h"

namespace fortlift::aie::chain {

class Deferrals {
 public:
  explicit Deferrals(Runner::Choice choice) : runner_(choice) {}

  // Says whether it has taken the run, whose guards have passed.
  bool add(const Loop& loop, const Call& call, const char* place);
  void finish_and_settle();
  // Afterwards all arrays are up to date and at home, for a loop that cannot be in a chain.
  void make_way();

  void before_cpu(Range range, Touch how);
  // The same, but it leaves the bytes where they are, and gives the place of the first.
  Range before_cpu_anywhere(Range range, Touch how);
  void before_release(Range range);

  std::atomic<bool> is_idle{true};  // nothing waits, and no array has a second buffer

 private:
  void finish() { run(take_all()); }
  void finish_if_needed(Range range, Touch how);
  void push(Waiting run);
  std::vector<Waiting> take_all();
  void run(const std::vector<Waiting>& runs);
  void finish_the_last();
  void make_room_for(const Field& field);

  std::vector<Waiting> waiting_;
  Addresses used_, written_;  // by those
  std::vector<Field> fields_;
  Runner runner_;
};

}  // namespace fortlift::aie::chain
