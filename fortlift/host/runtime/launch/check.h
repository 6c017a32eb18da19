// For `fortlift check`: compares what a loop writes on the device with what its text writes on the CPU.
#pragma once

#include "launch/arguments.h"
#include "fortlift_nest.h"

namespace fortlift {

// One variable that the loop writes.
struct Output {
  std::string name;
  bool is_real, has_assumed_size;
  Index element_bytes;
  Argument on_device;
  std::string before, values;  // the bytes from on_device.begin to on_device.end, before and after the device ran
};

// Remembers the values before the device runs.
std::vector<Output> save_outputs(const std::vector<Item>& items, const Arguments& arguments);

// Keeps the device's results, and puts those values back.
void undo_outputs(std::vector<Output>& outputs);

// Records the largest differences, once the CPU has left its results where the device's were.
void compare_outputs(const char* place, const std::vector<Output>& outputs);

// The same for an array as a chain has left it, beside its values when the loops run one by one.
void compare_chained(const char* place, const Variable& variable, const Argument& one_by_one, const std::string& before,
                     const char* chained);

}  // namespace fortlift
