// Runs a kernel, checking each of its loads and stores and counting its work.
#pragma once

#include <aie_api/core_hooks.hpp>
#include <vector>

#include "actor.h"

namespace fortlift::simulator {

// A buffer or FIFO object that a kernel was given.
struct Region {
  char* start;
  size_t bytes;
  const std::string* name;
  bool is_fifo_object;
};

// `state` is the core's, whose rounding and saturation modes outlast the call. Returns the modelled cycles.
int64_t call_kernel(const Tile& tile, const CoreImage::Call& call, const Argument* arguments,
                    const std::vector<Region>& regions, aie_sim::Core& state, Usage& usage);

}  // namespace fortlift::simulator
