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
  double seconds;         // of the slower side, and then of what the CPU had to leave until the device was done
};

double seconds_now();

// The time of a device's run that has just ended.
double device_seconds(const Usage& usage, double started);

// One for each loop.
class CpuShare {
 public:
  CpuShare();
  Index cpu_iterations(Index iterations) const;
  void learn(const Mixture& run);

 private:
  double part_;
  double device_seconds_ = 0;  // when it last worked
  int lessons_ = 0;
};

}  // namespace fortlift
