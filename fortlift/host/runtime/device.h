// OpenMP's view of the machine: one device, numbered 0, and the host.
#pragma once

#include "fortlift_loop.h"

// These come from libgomp, whose header would tie the runtime to one compiler's include path.
extern "C" {
int omp_in_parallel();
int omp_get_active_level();
int omp_get_num_threads();
int omp_get_thread_num();
int omp_get_team_num();
int omp_get_max_threads();
int omp_get_num_procs();
int omp_get_default_device();
void omp_set_default_device(int);
}

namespace fortlift {

enum class Policy { normal, mandatory, disabled };

Policy offload_policy();  // OMP_TARGET_OFFLOAD

// Whether the device uses the host's memory: because the program asks for that, or has no region to use other memory.
bool unified_memory();

inline int device_count() { return offload_policy() == Policy::disabled ? 0 : 1; }
inline bool is_host(Index device) { return device == device_count() || device == -1; }
inline bool is_device(Index device) { return device >= 0 && device < device_count(); }

// Marks the calling task, and the threads that it starts, as running a region's text for the device.
void enter_region();

// Whether the calling thread works for a region that holds the device, and so must not wait for it.
bool inside_region();

// Why the device cannot compute as this thread has been told to; null if it can.
const char* foreign_arithmetic();

}  // namespace fortlift
