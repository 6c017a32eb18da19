#include "launch/check.h"

#include <cmath>
#include <cstring>

#include "elements.h"
#include "report/report.h"

namespace fortlift {
namespace {

// A long double holds every 64-bit integer exactly.
using Value = long double;

Value value_at(const Output& output, const char* address) {
  if (output.is_real) return load_real(address, output.element_bytes);
  return load_integer(address, output.element_bytes);
}

// Calls visit(subscripts, offset from on_device.begin) for each element that the device could touch.
template <class Visit>
void each_element(const Output& output, Visit visit) {
  const Argument& array = output.on_device;
  const Index bytes = array.end - array.begin;
  std::vector<Index> extent(array.extent, array.extent + array.rank), index(array.lower, array.lower + array.rank);
  if (output.has_assumed_size) extent.back() = (array.end - array.base - 1) / array.stride[array.rank - 1] + 1;
  for (Index offset = array.base - array.begin;;) {
    if (offset >= 0 && offset + output.element_bytes <= bytes) visit(index, offset);
    int d = 0;
    for (; d < array.rank && ++index[d] >= array.lower[d] + extent[d]; ++d) {
      offset -= (extent[d] - 1) * array.stride[d];
      index[d] = array.lower[d];
    }
    if (d == array.rank) return;
    offset += array.stride[d];
  }
}

// The mean magnitude of the values that the CPU changed. The rest are left out, since they may never have been set.
Value typical_size(const Output& output, const char* host) {
  Value sum = 0;
  Index count = 0;
  each_element(output, [&](const std::vector<Index>&, Index offset) {
    if (std::memcmp(output.before.data() + offset, host + offset, output.element_bytes) == 0) return;
    if (Value cpu = value_at(output, host + offset); std::isfinite(cpu)) {
      sum += std::fabs(cpu);
      ++count;
    }
  });
  return count ? sum / count : 0;
}

// The largest absolute difference, and the largest relative one.
std::pair<Difference, Difference> differences(const std::vector<Output>& outputs) {
  Difference absolute, relative;
  for (const Output& output : outputs) {
    const char* host = output.on_device.begin;
    // Rounding noise in a result that cancels or underflows is small beside the array, though not beside the result.
    const Value least_scale = output.is_real ? typical_size(output, host) : 0;
    each_element(output, [&](const std::vector<Index>& index, Index offset) {
      // Untouched elements may be signalling NaNs, which must not trap.
      if (std::memcmp(output.values.data() + offset, host + offset, output.element_bytes) == 0) return;
      Value device = value_at(output, output.values.data() + offset), cpu = value_at(output, host + offset);
      if (device == cpu || (std::isnan(device) && std::isnan(cpu))) return;
      bool finite = std::isfinite(device) && std::isfinite(cpu);
      Value gap = finite ? std::fabs(device - cpu) : HUGE_VALL;
      Value scale = std::fmax(std::fabs(cpu), least_scale);
      Value ratio = finite && scale != 0 ? gap / scale : HUGE_VALL;
      for (auto [worst, size] : {std::pair{&absolute, gap}, std::pair{&relative, ratio}}) {
        if (double(size) > worst->size) *worst = {double(size), output.name, index, double(device), double(cpu)};
      }
    });
  }
  return {absolute, relative};
}

}  // namespace

std::vector<Output> save_outputs(const std::vector<Item>& items, const Arguments& arguments) {
  auto results = arguments.rows_to_check;
  for (std::size_t i = 0; i < items.size(); ++i) results.emplace_back(items[i], arguments.on_device[i]);
  std::vector<Output> outputs;
  for (const auto& [item, argument] : results) {
    if (!item.has(written) || item.has(temporary) || item.outer_rank || argument.begin == argument.end) continue;
    touch(argument, Touch::reads);
    outputs.push_back({decoded(item.name),
                       item.has(real),
                       item.assumed_size,
                       item.element_bytes,
                       argument,
                       {argument.begin, argument.end},
                       {}});
  }
  return outputs;
}

void undo_outputs(std::vector<Output>& outputs) {
  // Outputs may overlap, so all results are read before any is undone.
  for (Output& output : outputs) output.values.assign(output.on_device.begin, output.on_device.end);
  for (Output& output : outputs) {
    if (output.before != output.values) output.before.copy(output.on_device.begin, output.before.size());
  }
}

void compare_outputs(const char* place, const std::vector<Output>& outputs) {
  const auto [absolute, relative] = differences(outputs);
  record_check(place, absolute, relative);
}

void compare_chained(const char* place, const Variable& variable, const Argument& one_by_one, const std::string& before,
                     const char* chained) {
  const Output output{variable.name, variable.kind == Kind::real, false, variable.bytes, one_by_one,
                      before,        {chained, before.size()}};
  auto [absolute, relative] = differences({output});
  absolute.is_of_a_chain = relative.is_of_a_chain = true;
  record_check(place, absolute, relative);
}

}  // namespace fortlift
