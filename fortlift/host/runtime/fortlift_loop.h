// What the host runtime and a back end's code for one loop know of each other.
// Every generated host file includes this, so it pulls in no library header that is slow to compile.
#pragma once

#include <cstdint>

namespace fortlift {

using Index = std::int64_t;

constexpr int max_rank = 15;
constexpr int most_loop_axes = 64;  // no loop has the last, so a back end can use it to mean none

// A variable as the device sees it. A scalar has rank 0.
struct Argument {
  char* base;   // the element at the lower bounds, which may lie outside [begin, end) if a section was mapped
  char* begin;  // the bytes that may be touched; empty for a variable that is absent or not allocated
  char* end;
  int rank;
  bool is_padded;  // `end` is also that of its device copy, so the rest of that word belongs to nothing
  bool is_hidden;  // it lies in a device copy, and the CPU uses none of that without a `touch`
  Index lower[max_rank];
  Index extent[max_rank];  // the last is unknown for an assumed-size array, and is then 0
  Index stride[max_rank];  // in bytes

  // To a copy of its bytes.
  void move_to(char* first) {
    base += first - begin;
    end += first - begin;
    begin = first;
  }
};

class Split;
struct Nest;

// What one run of a loop cost. A back end adds to it.
struct Usage {
  Index launches, reconfigurations;
  Index first_loads;    // 1 if one of those was the program's first
  Index change_cycles;  // modelled, of the others
  Index bytes_in, bytes_out, bytes_staged;
  Index cycles;                            // modelled by the simulator
  Index chained_cycles, estimated_cycles;  // those that were in chains, and what the runtime had expected of them
  Index vector_elements, scalar_elements;  // arithmetic on array data, as the simulator saw it
  std::uint32_t cores;                     // a bit for each core that worked
  bool simulated;
  double modelled_seconds;  // the cycles, the launches and the changes of design
  Split* split;       // set by the runtime if the CPU may take a part of this run; a back end is free to ignore it
  const char* place;  // set by the runtime if the back end may defer this run, and then report its cost under this name
  bool must_defer;    // if the back end will not, it gives `not_deferred`, and the run is then offered for a split
  const char* checked_place;  // set instead under `fortlift check`, so that the back end can check what it would defer

  // The back end is to run nothing. It gives the extents, the seconds of a run, and the cycles to change designs for
  // it.
  bool only_estimates;

  const Nest* nest;  // null unless the back end has given the extents of its axes
  Index extents[most_loop_axes];
  const char* most_staged;  // the name of the variable with the most bytes in one staging
  Index most_staged_bytes;
};

// Runs a loop on the device and returns null. If a run-time guard fails it changes nothing and returns the reason,
// which stays valid until the next call. The runtime makes one such call at a time.
using DeviceLoop = const char*(const Argument* arguments, Usage* usage);
constexpr const char* not_deferred = "it was not deferred";

enum class Touch { reads, writes };

// The device does not see the CPU's caches, and may have deferred work. So this must come before the CPU uses any
// memory that the device may have used, and again after each launch if it holds on to the address.
void touch(const char* first, Index bytes, Touch how);
inline void touch(const Argument& variable, Touch how) { touch(variable.begin, variable.end - variable.begin, how); }

// As `touch`, for a caller that can use the bytes wherever a back end keeps them for now. It gives the place of the
// first, and lowers `bytes` to those that follow it there.
char* touch_anywhere(char* first, Index& bytes, Touch how);

// Runs every loop that a back end has deferred. Any thread may call it, at any time.
void finish_deferred_work();
void record_deferred_work(const char* place, const Usage& usage);

// The CPU's work for the device, apart from staging, from which the report models its time.
enum class HostWork { flush, copy };
void record_host_work(HostWork work, Index bytes);

// Prints "fortlift: error: ..." and exits with status 1.
[[noreturn]] void fail(const char* format, ...) __attribute__((format(printf, 1, 2)));

}  // namespace fortlift

// A back end that is linked in keeps the device copies where its DMA can reach them. Allocation gives null if it
// cannot, and release gives false for memory that is not the back end's.
__attribute__((weak)) char* fortlift_allocate_for_dma(fortlift::Index bytes);
__attribute__((weak)) bool fortlift_release_from_dma(char* memory);
__attribute__((weak)) void fortlift_touch_beside_dma(const char* first, fortlift::Index bytes, fortlift::Touch how);
__attribute__((weak)) char* fortlift_find_beside_dma(char* first, fortlift::Index& bytes, fortlift::Touch how);
__attribute__((weak)) void fortlift_finish_on_device();
