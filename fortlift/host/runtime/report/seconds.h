// Where the time of a run would go on a chip. It follows from counts and bytes alone, so the same run gives the same.
#pragma once

#include <string>

#include "fortlift_loop.h"

namespace fortlift {

struct ModelledSeconds {
  ModelledSeconds(const Usage& usage, bool is_coral);
  static ModelledSeconds of_host_work(Index flushed_bytes, Index copied_bytes);

  ModelledSeconds& operator+=(const ModelledSeconds& other);

  // Each is a JSON object. Flushes and copies belong to no one loop.
  std::string of_a_loop() const;
  std::string of_a_program() const;

  double kernels = 0, launches = 0, reconfigurations = 0, first_load = 0, flushes = 0, staging = 0, copies = 0;
  bool is_coral;  // whose clock, and whose cost of starting, are those of the chip that it is built into
};

}  // namespace fortlift
