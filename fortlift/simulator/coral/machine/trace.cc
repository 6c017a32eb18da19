#include "trace.h"

#include "../../timeline.h"

namespace coral {

using fortlift::simulator::timeline;

Trace::Trace(const Program& program)
    : program_(program), is_recording_(timeline().begin_launch("modelled cycles, each shown as a nanosecond")) {
  if (is_recording_) function_ = program.function_at(program.entry);
}

void Trace::go_to(uint32_t pc, uint64_t now) {
  if (function_ && pc - function_->address < function_->bytes) return;
  if (const Symbol* next = program_.function_at(pc); next != function_) {
    leave_function(now);
    function_ = next;
  }
}

void Trace::transfer(const char* to, uint64_t start, uint64_t end) {
  slice("DMA engine", std::string("copy to ") + to, start, end);
}

void Trace::end(uint64_t now) {
  if (!is_recording_) return;
  leave_function(now);
  timeline().end_launch("run " + program_.name, now);
}

void Trace::slice(const char* track, const std::string& name, uint64_t start, uint64_t end) {
  auto& line = timeline();
  if (end > start) line.slice(line.row("Coral", track), name, line.now() + start, line.now() + end);
}

void Trace::leave_function(uint64_t now) {
  slice("core", function_ ? function_->name : "code without a name", entered_, now);
  entered_ = now;
}

}  // namespace coral
