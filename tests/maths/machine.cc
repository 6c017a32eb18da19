// The least of a machine that the stand-in needs, and two reference functions.
#include <aie_api/operation_log.hpp>
#include <math.h>
#include <stdlib.h>

aie_sim::Core aie_sim::core;
aie_sim::Log aie_sim::log;

void aie_sim::check_access(const void* address, size_t, size_t alignment, bool) {
  if (reinterpret_cast<uintptr_t>(address) % alignment != 0) abort();
}

void aie_sim::check_unaligned(const char*, const void* address, size_t bytes, size_t alignment, bool is_store) {
  check_access(address, bytes, alignment, is_store);
}

extern "C" void reference_erf(long n, long double* x) {
  for (long i = 0; i < n; ++i) x[i] = erfl(x[i]);
}

extern "C" void reference_erfc(long n, long double* x) {
  for (long i = 0; i < n; ++i) x[i] = erfcl(x[i]);
}
