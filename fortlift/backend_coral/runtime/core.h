// The core with one program loaded. All that the runtime asks of the simulator goes through here.
#pragma once

#include <cstdint>

#include "fortlift_coral.h"

namespace fortlift::coral {

struct Place {
  std::uint32_t address, bytes;
};

class Core {
 public:
  // Counts a reconfiguration if the last program was another.
  Core(const coral_sim_config& device, const Graph& graph, Usage& usage);

  Place symbol(const char* name);
  void write(std::uint32_t address, const void* from, Index bytes);
  void read(std::uint32_t address, void* to, Index bytes);
  void launch();

 private:
  void check();

  coral_sim* machine_;
  Usage& usage_;
};

}  // namespace fortlift::coral
