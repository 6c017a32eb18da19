// FORTLIFT_TRACE: the modelled timeline, in the JSON that Perfetto and Chrome's viewer read.
#pragma once

#include <cstdint>
#include <string>

#include "error.h"

namespace fortlift::simulator::trace {

// Whether a launch is being written. Nothing below need be called otherwise.
extern bool is_recording;

// A row of the timeline. The same tile and name give the same row in every design.
class Track {
 public:
  Track(const Tile& tile, std::string name) : group_(text("column ", tile.column)), name_(text(tile, " ", name)) {}
  explicit Track(std::string name) : group_("device"), name_(std::move(name)) {}

  // The name is `what` and then `subject`. Times are on the clock of the design that is running.
  void slice(const char* what, const std::string& subject, int64_t start, int64_t end);

 private:
  std::string group_, name_;
  int row_ = -1;
};

// Launches follow one another on the timeline, each after its overheads.
void begin_launch(const std::string& design, int64_t clock, int64_t reconfiguration, int64_t launch);
void end_launch(const std::string& design, int64_t clock);

}  // namespace fortlift::simulator::trace
