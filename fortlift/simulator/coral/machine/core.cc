// The loop that runs a program, the paths to memory, and the control registers.
#include "core.h"

#include <algorithm>
#include <utility>

#include "real.h"

namespace coral {
namespace {

constexpr unsigned sp = 2;
constexpr uint32_t float_state = 0x6000, vector_state = 0x600;  // the fields FS and VS of mstatus

enum Csr : unsigned {
  csr_fflags = 0x001,
  csr_frm = 0x002,
  csr_fcsr = 0x003,
  csr_vstart = 0x008,
  csr_vxsat = 0x009,
  csr_vxrm = 0x00a,
  csr_vcsr = 0x00f,
  csr_mstatus = 0x300,
  csr_mtvec = 0x305,
  csr_mscratch = 0x340,
  csr_mcycle = 0xb00,
  csr_minstret = 0xb02,
  csr_mcycleh = 0xb80,
  csr_minstreth = 0xb82,
  csr_vl = 0xc20,
  csr_vtype = 0xc21,
  csr_vlenb = 0xc22,
  csr_mhartid = 0xf14,
};

Instruction decode(uint32_t word, const coral_sim_config& config) {
  Instruction in;
  in.word = word;
  if (!decode_scalar(in) && !decode_real(in) && !decode_vector(in) && !decode_vector_memory(in))
    fail("illegal instruction 0x%08x: %s", word,
         word % 4 == 3 ? "it is not in rv32imf_zicsr_zifencei_zbb or Zve32f" : "Coral has no compressed instructions");
  if (in.unit == Unit::vector && in.needs_float && !config.vector_float)
    fail("illegal instruction 0x%08x: this core has Zve32x, whose vectors hold only integers", word);
  return in;
}

}  // namespace

Core::Core(const coral_sim_config& config, Memories& memories, coral_sim_counters& counters, Trace& trace)
    : config(config),
      memories(memories),
      counters(counters),
      trace(trace),
      dma(memories, counters, trace, config.external_wait) {
  std::memset(r, 0xfb, sizeof r);
  std::memset(v, 0xfb, sizeof v);
  r[0] = 0;
}

void Core::run(const Program& program, std::vector<Instruction>& code, uint64_t limit) {
  const Symbol *low = program.find("__stack_start__"), *high = program.find("__stack_end__");
  if (low && high) {
    stack_start_ = low->address;
    stack_end_ = high->address;
  }
  const uint32_t origin = memories.itcm.start;
  const size_t words = code.size();
  next_pc = pc = program.entry;
  while (!halted) {
    if (next_pc % 4 || (next_pc - origin) / 4 >= words) fail("control passes to 0x%x, where there is no code", next_pc);
    pc = next_pc;
    Instruction& in = code[(pc - origin) / 4];
    if (!in.run) [[unlikely]] {
      uint32_t word;
      std::memcpy(&word, memories.itcm.at(pc), 4);
      in = decode(word, config);
    }
    if (in.needs_float && !(mstatus & float_state)) fail("a float instruction runs while mstatus.FS is off");
    if (in.unit >= Unit::configure && !(mstatus & vector_state))
      fail("a vector instruction runs while mstatus.VS is off");
    if (counters.instructions == limit)
      fail("the program has not halted after %llu instructions", static_cast<unsigned long long>(limit));

    const uint32_t address = r[in.rs1] + in.immediate;
    next_pc = pc + 4;
    in.run(*this, in);
    r[0] = 0;
    counters.instructions++;
    timing.account(in, pc, next_pc, busy_cycles, work);
    count_arithmetic(in, address);
    if (trace.is_recording()) [[unlikely]]
      trace.go_to(next_pc, timing.idle());
    if (in.rd == sp && in.rs1 == sp) check_stack();
  }
  if (dma.in_flight()) fail("the program halts before it has seen the DMA engine finish");
}

void Core::check_stack() {
  if (r[sp] < stack_start_)
    fail("stack overflow: %u bytes are needed, and there are %u", stack_end_ - r[sp], stack_end_ - stack_start_);
  if (r[sp] < stack_end_) counters.stack_bytes = std::max<uint64_t>(counters.stack_bytes, stack_end_ - r[sp]);
}

// Integer arithmetic counts only on its way from a load to a store, which leaves out addresses and loop counters.
inline void Core::count_arithmetic(const Instruction& in, uint32_t address) {
  auto take = [&](unsigned source) { return lineage_[source] ? std::exchange(lineage_[source], 1) - 1 : 0; };
  if (in.unit <= Unit::divide) {
    bool is_move = !in.rs2 && !in.immediate;
    lineage_[in.rd] = lineage_[in.rs1] | lineage_[in.rs2] ? 1 + !is_move + take(in.rs1) + take(in.rs2) : 0;
  } else if (in.unit == Unit::store) {
    if (!on_stack(address)) counters.scalar_elements += take(in.rs2);
  } else {
    lineage_[in.rd] = in.unit == Unit::load && !on_stack(address);
    counters.scalar_elements += in.unit == Unit::real || in.unit == Unit::real_convert || in.unit == Unit::real_divide;
  }
  lineage_[0] = 0;
}

Core::Access Core::distant_access(uint32_t address, uint32_t size, bool store) {
  if (Dma::owns(address))
    fail(config.dma ? "the DMA engine's registers take only lw and sw" : "this device has no DMA engine");
  Memory& memory = memories.find(address, size, store ? "store" : "load");
  dma.check_race(address, size, store);
  if (store && &memory == &memories.itcm) fail("store to 0x%x, in ITCM, which the core cannot write", address);
  if (&memory != &memories.external) return {memory.at(address), 1};
  (store ? counters.external_bytes_written : counters.external_bytes_read) += size;
  return {memory.at(address), Timing::external_row + config.external_wait};
}

uint32_t Core::load(uint32_t address, uint32_t size) {
  if (Dma::owns(address) && config.dma && size == 4) {
    busy_cycles = Timing::external_row + 1 + config.external_wait;
    return dma.read(address, timing.next_access());
  }
  auto [bytes, row_cycles] = access(address, size, false);
  busy_cycles = rows_touched(address, size) * row_cycles + (row_cycles > 1);
  uint32_t value = 0;
  std::memcpy(&value, bytes, size);
  return value;
}

void Core::store(uint32_t address, uint32_t size, uint32_t value) {
  if (Dma::owns(address) && config.dma && size == 4) {
    busy_cycles = Timing::external_row + 1 + config.external_wait;
    return dma.write(address, value, timing.next_access() + busy_cycles);
  }
  auto [bytes, row_cycles] = access(address, size, true);
  busy_cycles = rows_touched(address, size) * row_cycles + (row_cycles > 1);
  std::memcpy(bytes, &value, size);
}

uint32_t Core::read_csr(unsigned number) {
  switch (number) {
    case csr_fflags: return accrued_flags();
    case csr_frm: return frm;
    case csr_fcsr: return frm << 5 | accrued_flags();
    case csr_vstart: return 0;
    case csr_vxsat: return vxsat;
    case csr_vxrm: return vxrm;
    case csr_vcsr: return vxrm << 1 | vxsat;
    case csr_mstatus: return mstatus;
    case csr_mtvec: return mtvec;
    case csr_mscratch: return mscratch;
    case csr_mcycle: return timing.idle();
    case csr_mcycleh: return timing.idle() >> 32;
    case csr_minstret: return counters.instructions;
    case csr_minstreth: return counters.instructions >> 32;
    case csr_vl: return vl;
    case csr_vtype: return type.word;
    case csr_vlenb: return row_bytes;
    case csr_mhartid: return 0;
  }
  fail("illegal instruction: the simulator knows no CSR 0x%03x on Coral", number);
}

void Core::write_csr(unsigned number, uint32_t value) {
  switch (number) {
    case csr_fcsr: frm = value >> 5 & 7; [[fallthrough]];
    case csr_fflags: set_accrued_flags(value); return;
    case csr_frm: frm = value & 7; return;
    case csr_vcsr: vxrm = value >> 1 & 3; [[fallthrough]];
    case csr_vxsat: vxsat = value & 1; return;
    case csr_vxrm: vxrm = value & 3; return;
    case csr_mstatus: mstatus = value; return;
    case csr_mtvec: mtvec = value; return;
    case csr_mscratch: mscratch = value; return;
    case csr_vstart:
      if (!value) return;
  }
  fail("writing 0x%x to CSR 0x%03x is not supported", value, number);
}

}  // namespace coral
