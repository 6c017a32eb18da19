// Spreads a tile's packets among its work.
//
// Left alone, a block's operands come in one burst and its results leave in another. Those overfill the few buffers
// between the shim and a core, so the cores wait for the streams, and then the streams for the cores.
#pragma once

#include <functional>

#include "chain/cover.h"

namespace fortlift::aie::chain {

// The packets that fit between a shim and a core.
constexpr Index packets_held = chip::chains::depth + chip::chains::core_depth;

struct Event {
  enum Kind { take, work, give };
  Kind kind;
  int core;  // of work; all cores take and give together
  double cycles;
  std::function<void()> write;
};

// Takes move ahead and gives fall back, each by at most `slack` words, which must then wait in scratch.
std::vector<size_t> paced_order(const std::vector<Event>& events, Index slack);

}  // namespace fortlift::aie::chain
