// Device copies are carved from a few large XRT buffers, because a launch can name only a few.
#pragma once

#include <xrt/xrt_bo.h>

#include <map>

#include "coherence.h"
#include "launch/call.h"

namespace fortlift::aie::arena {

constexpr Index margin_words = 16 << 10;

struct Chunk {
  xrt::bo buffer;
  Range range;  // with margins that are never allocated, so that a window may read past an array's ends
  std::map<Address, Index> free, used;
  Coherence coherence;
};

// Returns null if there is no memory.
char* allocate(Index bytes);
// Returns false if the memory is not the arena's.
bool release(char* memory);
// Empty if the memory is not the arena's.
Range allocation_at(char* memory);
// Returns null for memory elsewhere, which DMA cannot reach.
Chunk* holding(Range range);

// These pass on to the chunk's `coherence`.
void before_launch(Chunk& chunk, Range range);
void note_results(Chunk& chunk, Range range);
void before_cpu(Range range, Touch how);

}  // namespace fortlift::aie::arena
