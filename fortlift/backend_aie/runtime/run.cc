#include <exception>

#include "guards.h"
#include "launch.h"
#include "product.h"

namespace fortlift::aie {

const char* run(const Loop& loop, const Argument* arguments, Usage* usage) try {
#ifdef FORTLIFT_SIMULATOR
  usage->simulated = true;
#endif
  static std::string& reason = *new std::string;
  Call call(loop.nest, arguments);
  reason = objection(call);
  if (!reason.empty()) return reason.c_str();
  for (const Graph& graph : loop.graphs) {
    const bool fits = graph.design->panels.rows ? product::fits_in_launches(call, graph) : fits_in_launches(call, graph);
    if (!fits) return "its inner loop is so long that the driver's watchdog might stop the NPU";
  }
  call.allocate_temporaries();
  for (const Graph& graph : loop.graphs) (graph.design->panels.rows ? product::run_graph : run_graph)(call, graph, *usage);
  return nullptr;
} catch (const std::exception& fault) {
  fail("the NPU could not run a loop: %s", fault.what());
}

}  // namespace fortlift::aie
