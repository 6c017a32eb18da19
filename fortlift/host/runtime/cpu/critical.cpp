// A device's `critical` constructs exclude only its own threads. If a region on the CPU waited at the host's, it might
// wait for a thread that is itself waiting for the device. The link sends libgomp's calls here, with --wrap.
#include <map>
#include <mutex>

#include "device.h"

extern "C" {
void __real_GOMP_critical_start();
void __real_GOMP_critical_end();
void __real_GOMP_critical_name_start(void** lock);
void __real_GOMP_critical_name_end(void** lock);
}

namespace fortlift {
namespace {

// Gives the device's lock for one of the host's. Null stands for the lock without a name.
void** devices_lock(void** hosts) {
  static std::mutex mutex;
  static auto& locks = *new std::map<void**, void*>;
  const std::lock_guard guard(mutex);
  return &locks[hosts];
}

}  // namespace

extern "C" {

void __wrap_GOMP_critical_start() {
  inside_region() ? __real_GOMP_critical_name_start(devices_lock(nullptr)) : __real_GOMP_critical_start();
}

void __wrap_GOMP_critical_end() {
  inside_region() ? __real_GOMP_critical_name_end(devices_lock(nullptr)) : __real_GOMP_critical_end();
}

void __wrap_GOMP_critical_name_start(void** lock) {
  __real_GOMP_critical_name_start(inside_region() ? devices_lock(lock) : lock);
}

void __wrap_GOMP_critical_name_end(void** lock) {
  __real_GOMP_critical_name_end(inside_region() ? devices_lock(lock) : lock);
}

}  // extern "C"
}  // namespace fortlift
