#include "launch/share.h"

#include <strings.h>
#include <time.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "device.h"
#include "fortlift_chip.h"
#include "report/report.h"

// Unlike the program's clocks, the runtime's own does not wait for deferred work.
extern "C" int __real_clock_gettime(clockid_t clock, timespec* now);

namespace fortlift {
namespace {

constexpr double automatic = -1;
constexpr double first_guess = 0.875;       // so that even a device that is ten times slower costs little to try
constexpr double most_worth_sharing = 0.9;  // beyond this part, a slow launch would cost more than the device saves

double read_setting() {
  const char* text = std::getenv("FORTLIFT_CPU_SHARE");
  if (!text || !*text) return 0;
  if (strcasecmp(text, "auto") == 0) return automatic;
  char* end;
  const double value = std::strtod(text, &end);
  if (*end || std::isnan(value) || value < 0 || value > 1) {
    fail("FORTLIFT_CPU_SHARE is '%s'; it must be a number from 0 to 1, or auto", text);
  }
  return value;
}

double setting() {
  static const double value = read_setting();
  return value;
}

// A mistake shows before the program has done anything.
[[maybe_unused]] const double setting_at_start = setting();

}  // namespace

bool cpu_share_asked() { return setting() != 0; }

double seconds_now() {
  timespec time;
  __real_clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + 1e-9 * time.tv_nsec;
}

DeviceWatch::DeviceWatch() : started_(seconds_now()), flushed_bytes_(bytes_flushed_so_far()) {}

double DeviceWatch::seconds(const Usage& usage) const {
  if (!usage.simulated) return seconds_now() - started_;
  const double flushes = (bytes_flushed_so_far() - flushed_bytes_) / chip::host::flush;
  return usage.modelled_seconds + flushes + usage.bytes_staged / chip::host::staging;
}

void DeviceWatch::stop(const Usage& usage, Mixture& run) const {
  run.device_seconds = seconds(usage);
  run.fixed_seconds = (usage.launches * chip::rates::launch + usage.change_cycles) / chip::rates::hertz;
  if (!usage.simulated) run.device_seconds -= usage.first_loads * chip::rates::reconfiguration / chip::rates::hertz;
}

bool simulator_must_wait() { return omp_get_max_threads() >= omp_get_num_procs(); }

bool CpuShare::is_automatic() { return setting() == automatic; }

CpuShare::CpuShare() : part_(setting() == automatic ? first_guess : setting()) {}

Index CpuShare::cpu_iterations(Index iterations) const { return static_cast<Index>(part_ * iterations + 0.5); }

// The parts settle where both sides finish together. Once the CPU has it all, it keeps it.
void CpuShare::learn(const Mixture& run) {
  const Index device_iterations = run.iterations - run.cpu_iterations;
  if (!is_automatic() || run.cpu_iterations == 0 || device_iterations == 0 || run.cpu_seconds <= 0) return;
  const double cpu_alone = run.cpu_seconds * run.iterations / run.cpu_iterations;
  const double device_alone =
      std::max(0.0, run.device_seconds - run.fixed_seconds) * run.iterations / device_iterations;
  const double balanced = (run.fixed_seconds + device_alone) / (cpu_alone + device_alone);
  // The work may be uneven, so the device's part at most doubles. It shrinks at once, since the CPU is waiting.
  part_ = std::max(balanced > part_ ? balanced : (part_ + balanced) / 2, 2 * part_ - 1);
  // The first run also starts threads, faults in pages and flushes what was mapped, so it decides nothing for good.
  if (part_ > most_worth_sharing) part_ = has_learnt_ ? 1 : first_guess;
  has_learnt_ = true;
}

void CpuShare::start_from(const CpuShare& other) {
  if (is_automatic()) part_ = std::min(other.part_, first_guess);
}

}  // namespace fortlift
