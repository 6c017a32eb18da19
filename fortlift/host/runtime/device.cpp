// OpenMP's device queries. Being linked first, these take the place of libgomp's, which knows of no device.
#include "device.h"

#include <fenv.h>
#include <strings.h>

#include <atomic>
#include <cstdlib>

namespace fortlift {
namespace {

// OpenMP leaves the default device unspecified inside a region, and libgomp hands it down to the threads there.
constexpr int region_mark = 1 << 20;

std::atomic<bool> requires_unified{false}, has_regions{false}, has_detached_tasks{false};

Policy read_policy() {
  const char* value = std::getenv("OMP_TARGET_OFFLOAD");
  if (value && strcasecmp(value, "disabled") == 0) return Policy::disabled;
  return value && strcasecmp(value, "mandatory") == 0 ? Policy::mandatory : Policy::normal;
}

// -ffast-math also takes denormal operands for zero, and promises nothing. IEEE_SET_UNDERFLOW_MODE does only this.
bool flushes_results() {
#ifdef __SSE__
  constexpr unsigned flush_to_zero = 0x8000, denormals_are_zero = 0x40;
  return (__builtin_ia32_stmxcsr() & (flush_to_zero | denormals_are_zero)) == flush_to_zero;
#else
  return false;
#endif
}

}  // namespace

Policy offload_policy() {
  static const Policy policy = read_policy();
  return policy;
}

bool unified_memory() { return requires_unified || !has_regions; }

void enter_region() { omp_set_default_device(region_mark); }
bool inside_region() { return omp_get_default_device() == region_mark; }

const char* foreign_arithmetic() {
  if (fegetround() != FE_TONEAREST) return "the program has set a rounding mode, and the device rounds only to nearest";
  if (fegetexcept()) return "floating-point traps are on, as with -ffpe-trap, and the device has none";
  return flushes_results() ? "the program has asked for abrupt underflow, which the device cannot promise" : nullptr;
}

extern "C" {

// Each rewritten file says what it has, before the program starts.
void fortlift_require_unified_memory() { requires_unified = true; }
void fortlift_has_regions() { has_regions = true; }
void fortlift_has_detached_tasks() { has_detached_tasks = true; }

// Whether a `nowait` directive has to let its thread go on, since only that may complete a task that it depends on.
bool fortlift_defers() { return has_detached_tasks; }

// The names without an underscore are C's, and Fortran's under -fno-underscoring.
#define FORTLIFT_QUERY(name, answer) \
  int name() { return answer; }      \
  int name##_() { return answer; }
FORTLIFT_QUERY(omp_get_num_devices, device_count())
FORTLIFT_QUERY(omp_get_initial_device, device_count())
FORTLIFT_QUERY(omp_get_device_num, inside_region() ? 0 : device_count())
FORTLIFT_QUERY(omp_is_initial_device, !inside_region())

// libgomp 12 would take omp_initial_device for device 0.
void omp_set_default_device_(const int* device) { omp_set_default_device(*device == -1 ? device_count() : *device); }

}  // extern "C"
}  // namespace fortlift
