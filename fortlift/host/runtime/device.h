// OpenMP's view of the machine: one device, numbered 0, and the host.
#pragma once

#include "fortlift_loop.h"

// From libgomp. Its header would tie the runtime to one compiler's include path.
extern "C" {
int omp_in_parallel();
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
bool unified_memory();
int default_device();

inline int device_count() { return offload_policy() == Policy::disabled ? 0 : 1; }
inline bool is_host(Index device) { return device == device_count() || device == -1; }
inline bool is_device(Index device) { return device >= 0 && device < device_count(); }

// The calling thread starts or ends a target region, on the device or, as for if(.false.), on the host.
void enter_region(bool on_device);
void leave_region(bool on_device);

// Whether the calling thread works for a region that holds the device, and so must not wait for it.
bool inside_region();

}  // namespace fortlift
