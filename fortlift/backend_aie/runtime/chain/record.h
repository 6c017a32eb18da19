// Tells the report what chains have done, and why a loop was in none. Without a report, all of this does nothing.
#pragma once

#include "chain/division.h"
#include "chain/plan.h"
#include "report/passes.h"

namespace fortlift::aie::chain {

// A pass of the queue's loops from `first` to `end`.
class RecordedPass {
 public:
  RecordedPass(const Chain& chain, const std::vector<Waiting>& runs, size_t first, size_t end, const Pass& pass,
               const Plan& plan);
  // Once it is certain to run.
  void count() const;

  PassRecord* record = nullptr;

 private:
  PassRun run_{};
  Ending ending_;
};

// The queue has not taken this run.
void record_refusal(const Loop& loop, const Call& call, const char* place);
// It has, but the run was faster on its own design.
void record_run_by_itself(const Waiting& run);

}  // namespace fortlift::aie::chain
