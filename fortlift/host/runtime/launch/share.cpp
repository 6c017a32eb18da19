#include "launch/share.h"

#include <strings.h>
#include <time.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>

// Unlike the program's clocks, the runtime's own does not wait for deferred work.
extern "C" int __real_clock_gettime(clockid_t clock, timespec* now);

namespace fortlift {
namespace {

constexpr double automatic = -1;
constexpr double first_guess = 0.25;
constexpr int remembered_runs = 4;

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

double device_seconds(const Usage& usage, double started) {
  return usage.simulated ? usage.modelled_seconds : seconds_now() - started;
}

CpuShare::CpuShare() : part_(setting() == automatic ? first_guess : setting()) {}

Index CpuShare::cpu_iterations(Index iterations) const { return static_cast<Index>(part_ * iterations + 0.5); }

// The device's rate includes its launches, so the parts settle where both sides finish together.
void CpuShare::learn(const Mixture& run) {
  if (setting() != automatic || run.cpu_iterations == 0 || run.cpu_seconds <= 0) return;
  const Index device_iterations = run.iterations - run.cpu_iterations;
  if (device_iterations) device_seconds_ = run.device_seconds;
  const double cpu_rate = run.cpu_iterations / run.cpu_seconds;
  const bool cpu_alone_is_faster = run.iterations / cpu_rate <= device_seconds_;
  if (cpu_alone_is_faster || device_iterations == 0) {
    part_ = cpu_alone_is_faster ? 1 : 0.5;
    lessons_ = 0;
    return;
  }
  const double balanced = cpu_rate / (cpu_rate + device_iterations / device_seconds_);
  // The first run also starts threads and faults in pages, so the second replaces it.
  part_ += (balanced - part_) / std::clamp(lessons_++, 1, remembered_runs);
}

}  // namespace fortlift
