#include "trace.h"

#include <algorithm>

#include "../../timeline.h"
#include "fortlift_chip.h"

namespace fortlift::simulator::trace {

bool is_recording = false;

namespace {

constexpr int64_t kCyclesPerMicrosecond = chip::rates::hertz / 1e6;

int64_t clock_at_start = 0;  // of the run

int64_t nanoseconds(int64_t cycles) { return cycles * 1000 / kCyclesPerMicrosecond; }

}  // namespace

void Track::slice(const char* what, const std::string& subject, int64_t start, int64_t end) {
  const int64_t from = nanoseconds(std::max<int64_t>(start - clock_at_start, 0)),
                to = nanoseconds(end - clock_at_start);
  if (end <= std::max(start, clock_at_start)) return;
  Timeline& line = timeline();
  if (row_ < 0) row_ = line.row(group_, name_);
  line.slice(row_, what + subject, line.now() + from, line.now() + to);
}

void begin_launch(const std::string& design, int64_t clock, int64_t reconfiguration, int64_t launch) {
  Timeline& line = timeline();
  is_recording = line.begin_launch(text("modelled at ", kCyclesPerMicrosecond, " MHz, not measured"));
  if (!is_recording) return;
  if (reconfiguration) line.pass("load " + design, nanoseconds(reconfiguration));
  line.pass("launch", nanoseconds(launch));
  clock_at_start = clock;
}

void end_launch(const std::string& design, int64_t clock) {
  is_recording = false;
  timeline().end_launch("run " + design, nanoseconds(clock - clock_at_start));
}

}  // namespace fortlift::simulator::trace
