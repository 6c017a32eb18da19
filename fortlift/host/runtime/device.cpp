// OpenMP's device queries. Being linked first, these take the place of libgomp's, which knows of no device.
#include "device.h"

#include <strings.h>

#include <atomic>
#include <cstdlib>

namespace fortlift {
namespace {

// libgomp runs a region's text with fresh control variables, and hands them down to the threads that it starts. So
// the host's tasks are told from a region's by keeping their default device plus this mark in libgomp's variable.
constexpr int host_mark = 1 << 20;

bool marked_as_host() { return omp_get_default_device() >= host_mark / 2; }

void set_default_device(Index device) { omp_set_default_device(device % (host_mark / 2) + host_mark); }

[[maybe_unused]] const bool main_thread_marked = (set_default_device(default_device()), true);

std::atomic<bool> device_busy{false};
std::atomic<bool> unified{false};
thread_local int device_regions = 0, host_regions = 0;

bool on_device() { return device_regions > 0 || (host_regions == 0 && device_busy && !marked_as_host()); }

Policy read_policy() {
  const char* value = std::getenv("OMP_TARGET_OFFLOAD");
  if (value && strcasecmp(value, "disabled") == 0) return Policy::disabled;
  return value && strcasecmp(value, "mandatory") == 0 ? Policy::mandatory : Policy::normal;
}

}  // namespace

Policy offload_policy() {
  static const Policy policy = read_policy();
  return policy;
}

bool unified_memory() { return unified; }

int default_device() {
  if (marked_as_host()) return omp_get_default_device() - host_mark;
  const char* value = std::getenv("OMP_DEFAULT_DEVICE");
  return value ? std::atoi(value) % (host_mark / 2) : 0;
}

void enter_region(bool on_device) {
  ++(on_device ? device_regions : host_regions);
  if (on_device) device_busy = true;
}

void leave_region(bool on_device) {
  --(on_device ? device_regions : host_regions);
  if (on_device) device_busy = false;
}

bool inside_region() { return device_regions > 0 || (on_device() && omp_in_parallel()); }

extern "C" {

void fortlift_require_unified_memory() { unified = true; }

int omp_get_num_devices_() { return device_count(); }
int omp_get_initial_device_() { return device_count(); }
int omp_get_device_num_() { return on_device() ? 0 : device_count(); }
int omp_is_initial_device_() { return !on_device(); }
int omp_get_default_device_() { return default_device(); }
void omp_set_default_device_(const int* device) { set_default_device(*device); }
void omp_set_default_device_8_(const Index* device) { set_default_device(*device); }

}  // extern "C"
}  // namespace fortlift
