// What the stand-in for the AIE API needs from the simulated machine. Kernels never include this themselves.
#pragma once

#include <stddef.h>
#include <stdint.h>

// The stand-in's host instructions are no work of the core's, so they stay out of any instrumentation that counts it.
#define AIE_SIM_EXEMPT no_sanitize("address", "kernel-address"), no_sanitize_coverage

// Marks every function of the stand-in but the few long ones. Code that is inlined is instrumented as its caller is.
// Define the macro before the include to change that.
#ifndef AIE_SIM_FUNCTION
#define AIE_SIM_FUNCTION __attribute__((AIE_SIM_EXEMPT, always_inline)) inline
#endif

// Marks the long ones, which depend on nothing but their arguments.
#define AIE_SIM_ROUTINE __attribute__((AIE_SIM_EXEMPT, noinline, pure)) inline

namespace aie_sim {

// What tells vector work from scalar work.
struct Counters {
  uint64_t vector_elements;  // arithmetic results, one for each lane
  uint64_t scalar_elements;  // lanes that were read one at a time
  uint64_t broadcast_loads;  // scalar loads that went straight into a vector
  uint32_t last_loaded;      // the `signature` of the last scalar load from a buffer, or 0
  uint32_t last_load;        // its number in the log of operations
};

// Enough of a value to recognise it, whatever its width.
AIE_SIM_FUNCTION uint32_t signature(uint32_t word) { return 0x100 | (word & 0xff); }

// All zeros is the state after a reset: rounding toward minus infinity, and no saturation.
struct Core {
  Counters counters;
  int rounding;    // an aie::rounding_mode
  int saturation;  // an aie::saturation_mode
};

// The core that is running. The machine defines it, and swaps its contents when it turns to another core.
extern Core core;

// Called before each vector load or store. The machine defines it, and does not return if the bytes lie outside the
// core's buffers and stack or the address is no multiple of the alignment.
void check_access(const void* address, size_t bytes, size_t alignment, bool is_store);

// Warns of a misaligned address in a call of the API that claims to need no alignment.
void check_unaligned(const char* call, const void* address, size_t bytes, size_t alignment, bool is_store);

}  // namespace aie_sim
