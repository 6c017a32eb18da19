#include <exception>

#include "guards.h"
#include "launch.h"

namespace fortlift::aie {

const char* run(const Loop& loop, const Argument* arguments, Usage* usage) try {
#ifdef FORTLIFT_SIMULATOR
  usage->simulated = true;
#endif
  static std::string& reason = *new std::string;
  Call call(loop, arguments);
  reason = objection(call);
  if (!reason.empty()) return reason.c_str();
  call.allocate_temporaries();
  for (const Graph& graph : loop.graphs) run_graph(call, graph, *usage);
  return nullptr;
} catch (const std::exception& fault) {
  fail("the NPU could not run a loop: %s", fault.what());
}

}  // namespace fortlift::aie
