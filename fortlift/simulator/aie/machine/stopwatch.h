// Reads the log of a kernel's operations, and adds up their cycles. Each block is scheduled once, when it is first met.
#pragma once

#include <unordered_map>

#include "instruction_graph.h"

namespace fortlift::simulator::timing {

// What block_costs.py has found out about a basic block of the host's code.
struct BlockFacts {
  enum class Start : int32_t {
    continues,  // a core's compiler would make it part of the block before
    block,
    loop,  // of one block
    call,  // of a function that is not inlined
  } start;
  int32_t alone;     // cycles of its scalar work, where there is no vector work to hide it
  int32_t beside;    // uses of the scalar slot, where there is
  int32_t routines;  // cycles in the routines that stand in for scalar instructions
  int32_t floats;    // scalar operations on them
  int32_t branches;
  int32_t least_trips;
};

class Stopwatch {
 public:
  struct Totals {
    int64_t cycles, scalar_floats;
  };

  explicit Stopwatch(Locator locate) : locate_(std::move(locate)) {}

  void start();
  void catch_up();
  Totals stop();

 private:
  struct Cost {
    uint64_t digest;
    int first = -1, again = -1;  // cycles; the second is for a loop's later iterations
    int floats = 0;
  };

  void begin_block(aie_sim::Origin origin, BlockFacts::Start start);
  void close(aie_sim::Origin end);
  // These two are rare, and would make `close` too long to inline.
  [[gnu::noinline]] Cost& cost_of(uint64_t digest);
  [[gnu::noinline]] int measure(const Passage& passage, Cost& cost) const;

  Locator locate_;
  std::unordered_map<uint64_t, Cost> costs_;  // by a digest of the blocks and operations
  Cost* recent_[256] = {};                    // by that digest's first byte, which is quicker
  Totals totals_{};
  aie_sim::Origin next_ = 0, first_ = 0, last_call_ = 0;
  uint64_t digest_ = 0;
  Cost* last_cost_ = nullptr;
  bool is_loop_ = false;
};

}  // namespace fortlift::simulator::timing
