#include "core.h"

#include <algorithm>
#include <vector>

namespace fortlift::coral {
namespace {

// A machine holds megabytes and takes a while to make, so only those that were used last are kept.
constexpr size_t most_machines = 24;
// Every loop of a kernel is counted, so this only has to be more than the longest launch.
constexpr std::uint64_t most_instructions = std::uint64_t{1} << 44;

struct Loaded {
  const Graph* graph;
  coral_sim* machine;
};

}  // namespace

Core::Core(const coral_sim_config& device, const Graph& graph, Usage& usage) : usage_(usage) {
  static std::vector<Loaded>& recent = *new std::vector<Loaded>;  // the latest is last
  usage.reconfigurations += recent.empty() || recent.back().graph != &graph;
  const auto is_wanted = [&](const Loaded& each) { return each.graph == &graph; };
  const auto found = std::find_if(recent.begin(), recent.end(), is_wanted);
  if (found != recent.end()) {
    machine_ = found->machine;
    recent.erase(found);
  } else {
    machine_ = coral_sim_create(graph.elf, graph.elf_end - graph.elf, &device);
    check();
  }
  recent.push_back({&graph, machine_});
  if (recent.size() > most_machines) {
    coral_sim_destroy(recent.front().machine);
    recent.erase(recent.begin());
  }
}

Place Core::symbol(const char* name) {
  Place place{};
  coral_sim_symbol(machine_, name, &place.address, &place.bytes);
  check();
  return place;
}

void Core::write(std::uint32_t address, const void* from, Index bytes) {
  coral_sim_write(machine_, address, from, bytes);
  check();
}

void Core::read(std::uint32_t address, void* to, Index bytes) {
  coral_sim_read(machine_, address, to, bytes);
  check();
}

void Core::launch() {
  coral_sim_run(machine_, most_instructions);
  check();
  const coral_sim_counters counters = coral_sim_last_run(machine_);
  usage_.launches += 1;
  usage_.cores = 1;
  usage_.cycles += counters.cycles;
  usage_.vector_elements += counters.vector_elements;
  usage_.scalar_elements += counters.scalar_elements;
}

void Core::check() {
  if (const char* error = coral_sim_error(machine_)) fail("the Coral simulator stopped: %s", error);
}

}  // namespace fortlift::coral
