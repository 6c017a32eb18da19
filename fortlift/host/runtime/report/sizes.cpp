#include "report/sizes.h"

#include <algorithm>

#include "fortlift_chip.h"
#include "launch/call.h"
#include "report/json.h"

namespace fortlift {
namespace {

constexpr std::size_t most_sizes = 8;

}  // namespace

CpuCost cpu_cost(const Nest& nest, const Index* extents, int cores) {
  double cycles = 0, bytes = 0;
  for (const CpuWork& work : nest.cpu_work) {
    double points = 1;
    for (const int axis : work.axes) points *= extents[axis];
    cycles += points * work.cycles;
    bytes += points * work.bytes;
  }
  namespace cpu = chip::assumed_cpu;
  return {bytes, cycles, cpu::start_seconds + std::max(cycles / (cores * cpu::hertz), bytes / cpu::bytes_per_second)};
}

CpuCost& CpuCost::operator+=(const CpuCost& other) {
  bytes += other.bytes;
  cycles += other.cycles;
  seconds += other.seconds;
  return *this;
}

std::string CpuCost::json() const {
  return "{\"bytes\": " + json::number(bytes) + json::field("arithmetic", json::number(cycles)) +
         json::field("seconds", json::number(seconds)) + "}";
}

void RunSizes::add(const Nest& nest, const Index* extents) {
  const CpuCost cost = cpu_cost(nest, extents, chip::assumed_cpu::cores);
  cpu += cost;
  for (const Variable& variable : nest.variables) has_doubles |= variable.kind == Kind::real && variable.bytes == 8;
  Size size{{}, 1, cost.seconds};
  for (std::size_t axis = 0; axis < nest.axes.size(); ++axis)
    size.extents.emplace_back(nth(nest.axes, axis).name, extents[axis]);
  const auto is_same = [&](const Size& known) { return known.extents == size.extents; };
  if (const auto known = std::find_if(sizes_.begin(), sizes_.end(), is_same); known != sizes_.end()) {
    ++known->runs;
    known->seconds += size.seconds;
  } else {
    // The last place is always the newest's, or a size that came late could never show how often it comes.
    if (sizes_.size() == most_sizes) sizes_.pop_back();
    sizes_.push_back(std::move(size));
  }
  std::stable_sort(sizes_.begin(), sizes_.end(), [](const Size& a, const Size& b) { return a.seconds > b.seconds; });
}

std::string RunSizes::json() const {
  std::vector<std::string> all;
  for (const Size& size : sizes_) {
    std::vector<std::string> extents;
    for (const auto& [name, extent] : size.extents)
      extents.push_back(json::array({json::quoted(name), std::to_string(extent)}));
    all.push_back("{\"extents\": " + json::array(extents) + json::field("runs", size.runs) + "}");
  }
  return json::array(all);
}

}  // namespace fortlift
