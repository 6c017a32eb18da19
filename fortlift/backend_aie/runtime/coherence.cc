#include "coherence.h"

#include <algorithm>

#include "npu.h"

namespace fortlift::aie {
namespace {

constexpr Index cache_line_bytes = 64;

}  // namespace

Range whole_lines(Range range) {
  if (range.empty()) return {};
  return {range.begin & -cache_line_bytes, (range.end + cache_line_bytes - 1) & -cache_line_bytes};
}

void Addresses::add(Range range) {
  for (auto next = first_reaching(range.begin); next != ends_.end() && next->first <= range.end;) {
    range = {std::min(range.begin, next->first), std::max(range.end, next->second)};
    next = ends_.erase(next);
  }
  ends_[range.begin] = range.end;
}

bool Addresses::meets(Range range) {
  const auto next = first_reaching(range.begin + 1);
  return !range.empty() && next != ends_.end() && next->first < range.end;
}

std::vector<Range> Addresses::remove(Range range) {
  std::vector<Range> removed;
  for (auto next = first_reaching(range.begin + 1); next != ends_.end() && next->first < range.end;) {
    const Range held{next->first, next->second};
    next = ends_.erase(next);
    if (held.begin < range.begin) ends_[held.begin] = range.begin;
    if (range.end < held.end) ends_[range.end] = held.end;
    removed.push_back(held & range);
  }
  return removed;
}

std::map<Address, Address>::iterator Addresses::first_reaching(Address address) {
  const auto after = ends_.upper_bound(address);
  return after != ends_.begin() && std::prev(after)->second >= address ? std::prev(after) : after;
}

void Coherence::before_launch(Range range) {
  Address done = range.begin;
  for (const Range clean : flushed_.remove(range)) {
    flush({done, clean.begin}, XCL_BO_SYNC_BO_TO_DEVICE);
    done = clean.end;
  }
  flush({done, range.end}, XCL_BO_SYNC_BO_TO_DEVICE);
  flushed_.add(range);
}

// The CPU takes whole lines, and writes whole lines back.
void Coherence::before_cpu(Range range, Touch how) {
  const Range lines = whole_lines(range);
  for (const Range part : results_.remove(lines)) flush(part, XCL_BO_SYNC_BO_FROM_DEVICE);
  if (how == Touch::writes) flushed_.remove(lines);
}

void Coherence::flush(Range range, xclBOSyncDirection direction) {
  if (!range.empty()) npu::sync(buffer_, direction, range.end - range.begin, range.begin - start_);
}

}  // namespace fortlift::aie
