#include "run.h"

#include <algorithm>
#include <exception>

#include "chain/queue.h"
#include "fortlift_chip.h"
#include "grid.h"
#include "launch/guards.h"
#include "launch/rounds.h"
#include "launch.h"
#include "npu.h"
#include "product.h"
#include "launch/split.h"

namespace fortlift::aie {
namespace {

constexpr double most_tiles = 0x7fff0000;

bool is_parallel_along(const Loop& loop, int axis) {
  return std::all_of(loop.graphs.begin(), loop.graphs.end(), [&](const Graph& graph) {
    const auto first = graph.dimensions.begin();
    return std::any_of(first, first + graph.parallel, [&](const Dimension& each) { return each.axis == axis; });
  });
}

const char* estimate(const Loop& loop, const Call& call, Usage& usage) {
  call.report_extents(usage);
  for (int number = 0; number < int(loop.graphs.size()); ++number) {
    const Graph& graph = nth(loop.graphs, number);
    double points = 1, runs = 1;
    for (const Dimension& each : graph.dimensions) points *= call.extent(each.axis);
    for (const Rounds& rounds : loop.nest.rounds) {
      if (number < rounds.first || number >= rounds.end) continue;
      if (rounds.unfinished) return "nothing tells how often its inner loop repeats, and so whether it would pay";
      for (const int axis : rounds.axes) runs *= call.extent(axis);
    }
    const bool changes = number > 0 && graph.design != nth(loop.graphs, number - 1).design;
    const double cycles = chip::rates::launch + changes * chip::rates::reconfiguration;
    usage.modelled_seconds += runs * (cycles / chip::rates::hertz + points * graph.point_seconds);
    if (number == 0 && graph.design != npu::loaded_design()) usage.change_cycles = chip::rates::reconfiguration;
  }
  return nullptr;
}

}  // namespace

void run_alone(const Loop& loop, Call& call, Usage& usage) {
  call.allocate_temporaries();
  for_each_run(call, loop.graphs.size(), [&](int number) {
    const Graph& graph = nth(loop.graphs, number);
    (graph.design->panels.rows ? product::run_graph : run_graph)(call, graph, usage);
  });
}

const char* FORTLIFT_RUNTIME::run(const Loop& loop, const Argument* arguments, Usage* usage) try {
  if (usage->must_defer && !loop.link.design) return not_deferred;
  const std::lock_guard hold(chain::device_mutex());
  usage->simulated = npu::is_simulated;
  static std::string& reason = *new std::string;
  Call call(loop.nest, arguments);
  if (usage->only_estimates) return estimate(loop, call, *usage);
  reason = objection(call);
  if (!reason.empty()) return reason.c_str();
  for (const Graph& graph : loop.graphs) {
    if (Grid(call, graph).tiles >= most_tiles)
      return "it has more tiles than a core can count; run its outermost loop in shorter ranges, in order";
    const bool fits =
        graph.design->panels.rows ? product::fits_in_launches(call, graph) : fits_in_launches(call, graph);
    if (!fits) {
      return "its inner loop is so long that the driver's watchdog might stop the NPU; if no outer iteration touches "
             "what another writes, run it in shorter ranges, in order, and keep its running values in arrays";
    }
  }
  call.report_extents(*usage);
  if (chain::defer(loop, call, *usage)) return nullptr;
  if (usage->must_defer) return not_deferred;
  if (usage->split) {
    const int axis = outermost_axis(loop.nest);
    if (axis >= 0 && is_parallel_along(loop, axis)) usage->split->offer(call, axis);
  }
  run_alone(loop, call, *usage);
  return nullptr;
} catch (const std::exception& fault) {
  fail("the NPU could not run a loop: %s", fault.what());
}

}  // namespace fortlift::aie
