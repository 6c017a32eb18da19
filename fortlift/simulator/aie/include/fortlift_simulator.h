// What the simulator can tell that XRT cannot, and what it must be told.
#pragma once

#include <stdint.h>

struct fortlift_simulator_usage {
  int64_t cycles;           // modelled, without the cost of launching or of loading a design
  int64_t bytes_in;         // read from main memory by the shims
  int64_t bytes_out;        // written to it
  int64_t vector_elements;  // arithmetic on array data
  int64_t scalar_elements;
  uint32_t cores;           // bit 4 * column + (row - 2) is set if that core worked
  int64_t overhead_cycles;  // modelled, for launching and for loading designs
  int64_t loading_cycles;   // the part of those in which instruction streams loaded code
};

#ifdef __cplusplus
extern "C" {
#endif

// The totals since the last call.
void fortlift_simulator_take_usage(struct fortlift_simulator_usage* usage);

// Says that the host has run a memory fence. A host that ever says so reads stale bytes after each sync from the
// device, until it says so again.
void fortlift_simulator_fence(void);

#ifdef __cplusplus
}
#endif
