// What each loop did, kept until the program exits and then written as JSON.
#pragma once

#include <string>
#include <vector>

#include "launch/share.h"
#include "report/occasion.h"

namespace fortlift {

// One element's disagreement between the device and the CPU.
struct Difference {
  double size = 0;
  std::string variable;
  std::vector<Index> index;
  double device = 0, cpu = 0;
  bool is_of_a_chain = false;  // then `cpu` is the device's value when the loops run one by one
};

// A place is "file:line", as `decoded` takes it.
void record_device_run(const char* place, const char* device, const Usage& usage);
void record_chained_run(const char* place);
void record_run_alone(const char* place, const Ending& why);  // outside any chain
void record_fused_run(const char* place, const char* device, const char* into);
void record_mixture(const char* place, const Mixture& mixture);
void record_host_run(const char* place, const std::string& reason, bool say_so);
void record_check(const char* place, const Difference& absolute, const Difference& relative);

Index bytes_flushed_so_far();

// The Python API calls this, since it reports each call of a routine.
void write_report_and_start_afresh();

// Whether `fortlift check` is running the program.
bool checking();

// Whether AIE loops run on an NPU, which does not count what a simulator does.
bool runs_on_a_chip();

void add_usage(Usage& sum, const Usage& usage);

}  // namespace fortlift
