// The sizes that a loop has run at, and what those runs would have cost the assumed CPU.
#pragma once

#include <string>
#include <vector>

#include "fortlift_nest.h"

namespace fortlift {

struct CpuCost {
  double bytes = 0, cycles = 0, seconds = 0;

  CpuCost& operator+=(const CpuCost& other);
  std::string json() const;
};

CpuCost cpu_cost(const Nest& nest, const Index* extents, int cores);

class RunSizes {
 public:
  void add(const Nest& nest, const Index* extents);
  std::string json() const;

  CpuCost cpu;               // of all the runs, also those whose size was not kept
  bool has_doubles = false;  // among the arrays and scalars in main memory

 private:
  struct Size {
    std::vector<std::pair<std::string, Index>> extents;
    Index runs;
    double seconds;  // of those on the CPU
  };
  std::vector<Size> sizes_;  // the few that had the most work
};

}  // namespace fortlift
