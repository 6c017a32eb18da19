// One run on the timeline of FORTLIFT_TRACE: the function that the core is in, and the DMA engine's transfers.
// Coral has no clock of its own, so a cycle is shown as a nanosecond.
#pragma once

#include <string>

#include "program.h"

namespace coral {

class Trace {
 public:
  explicit Trace(const Program& program);

  // Nothing but `end` need be called otherwise.
  bool is_recording() const { return is_recording_; }

  void go_to(uint32_t pc, uint64_t now);
  void transfer(const char* to, uint64_t start, uint64_t end);
  void end(uint64_t now);

 private:
  void slice(const char* track, const std::string& name, uint64_t start, uint64_t end);
  void leave_function(uint64_t now);

  const Program& program_;
  bool is_recording_;
  const Symbol* function_ = nullptr;
  uint64_t entered_ = 0;
};

}  // namespace coral
