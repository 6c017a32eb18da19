// The NPU does not see the CPU's caches, so a line must be flushed whenever it passes from one of them to the other.
#pragma once

#include <xrt/xrt_bo.h>

#include <map>
#include <vector>

#include "launch/call.h"

namespace fortlift::aie {

// The cache lines that hold any of those bytes.
Range whole_lines(Range range);

class Addresses {
 public:
  void add(Range range);
  bool meets(Range range);
  // Gives the parts of the range that it had, in order.
  std::vector<Range> remove(Range range);

 private:
  std::map<Address, Address>::iterator first_reaching(Address address);

  std::map<Address, Address> ends_;  // of disjoint ranges, by their beginnings
};

// Knows who has written which bytes of a buffer, so that data that stays on the device is never flushed.
class Coherence {
 public:
  explicit Coherence(xrt::bo buffer) : buffer_(buffer), start_(address_of(buffer.map<char*>())) {}

  // Flushes whatever the CPU may have written there, before a launch that reads or writes it.
  void before_launch(Range range);
  // Leaves the flush until the CPU wants the bytes, if it ever does.
  void note_results(Range range) { results_.add(range); }
  void forget_results(Range range) { results_.remove(range); }
  void before_cpu(Range range, Touch how);

 private:
  void flush(Range range, xclBOSyncDirection direction);

  xrt::bo buffer_;
  Address start_;
  Addresses flushed_;  // and not written by the CPU since; any other line may be in a cache
  Addresses results_;  // that the CPU has yet to see
};

}  // namespace fortlift::aie
