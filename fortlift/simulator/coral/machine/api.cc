// The C API of coral_sim.h.
#include <cfenv>

#include "coral_sim.h"
#include "core.h"

struct coral_sim {
  coral_sim_config config;
  coral::Memories memories;
  coral::Program program = {};
  std::vector<coral::Instruction> code = {};  // decoded as each is first met
  coral_sim_counters counters = {};
  bool loaded = false;
  std::string error = {};
};

namespace coral {
namespace {

template <typename Action>
int attempt(coral_sim* sim, Action action) {
  if (!sim->loaded) return 1;
  sim->error.clear();
  try {
    action();
  } catch (const Fault& fault) {
    sim->error = fault.cause;
  }
  return !sim->error.empty();
}

// The host program may flush denormals or trap on exceptions, and must not see the simulated program's flags.
class DefaultFloats {
 public:
  DefaultFloats() {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }
  ~DefaultFloats() { std::fesetenv(&saved_); }

 private:
  std::fenv_t saved_;
};

std::string describe(coral_sim& sim, const Core& core, const Fault& fault) {
  const Symbol *result = sim.program.find("_ret"), *handler = sim.program.find("_fault");
  if (result && handler && core.pc == handler->address && sim.memories.dtcm.holds(result->address, 4)) {
    int32_t status;
    std::memcpy(&status, sim.memories.dtcm.at(result->address), 4);
    return "main returned " + std::to_string(status);
  }
  return sim.program.place(core.pc) + ": " + fault.cause;
}

}  // namespace
}  // namespace coral

coral_sim_config coral_sim_default_config() { return {0, 8 << 10, 0x10000, 32 << 10, 0x20000000, 4 << 20, 0, 1, 0}; }

coral_sim* coral_sim_create(const void* elf, size_t bytes, const coral_sim_config* config) {
  auto sim = new coral_sim{*config,
                           {{"ITCM", config->itcm_start, config->itcm_bytes},
                            {"DTCM", config->dtcm_start, config->dtcm_bytes},
                            {"external SRAM", config->external_start, config->external_bytes}}};
  try {
    sim->program = coral::load_elf(static_cast<const uint8_t*>(elf), bytes, sim->memories);
    sim->code.resize(sim->program.code_bytes / 4);
    sim->loaded = true;
  } catch (const coral::Fault& fault) {
    sim->error = fault.cause;
  }
  return sim;
}

void coral_sim_destroy(coral_sim* sim) { delete sim; }
const char* coral_sim_error(const coral_sim* sim) { return sim->error.empty() ? nullptr : sim->error.c_str(); }
coral_sim_counters coral_sim_last_run(const coral_sim* sim) { return sim->counters; }

int coral_sim_symbol(coral_sim* sim, const char* name, uint32_t* address, uint32_t* bytes) {
  return coral::attempt(sim, [&] {
    const coral::Symbol* symbol = sim->program.find(name);
    if (!symbol) coral::fail("the program has no symbol %s", name);
    if (address) *address = symbol->address;
    if (bytes) *bytes = symbol->bytes;
  });
}

int coral_sim_write(coral_sim* sim, uint32_t address, const void* from, size_t bytes) {
  return coral::attempt(sim, [&] {
    if (!bytes) return;
    coral::Memory& memory = sim->memories.find(address, bytes, "the host's write");
    std::memcpy(memory.at(address), from, bytes);
    if (&memory == &sim->memories.itcm)
      sim->code.assign(std::max<size_t>(sim->code.size(), (address - memory.start + bytes) / 4), {});
  });
}

int coral_sim_read(coral_sim* sim, uint32_t address, void* to, size_t bytes) {
  return coral::attempt(sim, [&] {
    if (bytes) std::memcpy(to, sim->memories.find(address, bytes, "the host's read").at(address), bytes);
  });
}

int coral_sim_run(coral_sim* sim, uint64_t limit) {
  return coral::attempt(sim, [&] {
    coral::DefaultFloats floats;
    sim->counters = {};
    coral::Trace trace(sim->program);
    coral::Core core(sim->config, sim->memories, sim->counters, trace);
    try {
      core.run(sim->program, sim->code, limit ? limit : uint64_t(1) << 31);
    } catch (const coral::Fault& fault) {
      sim->error = coral::describe(*sim, core, fault);
    }
    sim->counters.cycles = core.timing.idle();
    trace.end(sim->counters.cycles);
    sim->counters.load_store_cycles = core.timing.load_store_cycles();
  });
}
