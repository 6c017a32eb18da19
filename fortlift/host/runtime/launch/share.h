// How much of a loop the CPU takes: what FORTLIFT_CPU_SHARE says, or what the loop's earlier runs suggest.
#pragma once

#include "fortlift_loop.h"

namespace fortlift {

bool cpu_share_asked();

// How the iterations of a loop's outermost axis were divided, and what each side took.
struct Mixture {
  Index iterations, cpu_iterations;
  double cpu_seconds;     // measured
  double device_seconds;  // modelled under the simulator
  double fixed_seconds;   // of those, the launches and changes of design, which a smaller part would need too
  double seconds;         // of the slower side, and then of what the CPU had to leave until the device was done
};

double seconds_now();

// Times a device's run, with the host's flushes and staging for it.
class DeviceWatch {
 public:
  DeviceWatch();
  double seconds(const Usage& usage) const;
  void stop(const Usage& usage, Mixture& run) const;

 private:
  const double started_;
  const Index flushed_bytes_;
};

// A real NPU takes no processor from the CPU's threads, so a simulator must not while they are being timed.
bool simulator_must_wait();

// One for each loop, or each pass of a chain.
class CpuShare {
 public:
  CpuShare();
  Index cpu_iterations(Index iterations) const;
  void learn(const Mixture& run);
  void start_from(const CpuShare& other);
  // Whether it may change from one run to the next.
  static bool is_automatic();

 private:
  double part_;
  bool has_learnt_ = false;
};

}  // namespace fortlift
