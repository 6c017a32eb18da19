// The scalar core: fetch, dispatch on four lanes, and the load/store unit.
#include "timing.h"

#include "memory.h"

namespace coral {
namespace {

constexpr unsigned refetch_latency = 5;  // from a wrongly predicted branch, or any jalr, to the next dispatch
constexpr unsigned multiply_latency = 2, divide_latency = 4;  // a division takes a cycle more for each bit
constexpr unsigned real_latency = 2, convert_latency = 5, real_divide_latency = 15;

bool uses_memory(Unit unit) {
  return unit == Unit::load || unit == Unit::store || unit == Unit::vector_load || unit == Unit::vector_store;
}

}  // namespace

// One aligned row a cycle, or the rest of one after a jump, while the buffer has room.
inline Cycle Timing::fetch(uint32_t pc) {
  if (pc != next_in_row_ || pc % row_bytes == 0) fetched_++;
  next_in_row_ = pc + 4;
  return fetched_ = std::max(fetched_, instruction_buffer_.vacancy() + 1);
}

inline Cycle Timing::dispatch(const Instruction& in, Cycle at) {
  at = std::max({at, retirement_buffer_.vacancy(), ready_[in.rs1], ready_[in.rs2], ready_[in.rs3], ready_[in.rd]});
  // Addresses and stored integers are read from the register file, a cycle after they could be forwarded.
  if (uses_memory(in.unit) || in.unit == Unit::jump_register)
    at = std::max({at, ready_[in.rs1] + 1, ready_[in.rs2] + (in.rs2 < first_float)});
  if (uses_memory(in.unit)) at = std::max(at, memory_queue_.vacancy());
  switch (in.unit) {
    case Unit::multiply: at = std::max(at, multiplier_free_); break;
    case Unit::divide: at = std::max(at, divider_free_); break;
    case Unit::real: case Unit::real_move: case Unit::real_convert: case Unit::real_divide:
      at = std::max(at, float_free_);
      break;
    case Unit::system: at = std::max(at, retired_); break;
    case Unit::vector_load: case Unit::vector_store: at = std::max(at, configured_); break;
    default: break;
  }
  const bool alone = in.unit == Unit::system || in.rd >= first_float || in.rs1 >= first_float || in.rs2 >= first_float;
  if (alone || in.unit == Unit::divide) dispatch_.close();
  // Instructions that leave together must differ in their rd field, even where it names a vector register.
  const uint32_t field = in.unit == Unit::store || in.unit == Unit::branch ? 0 : 1u << in.vd();
  if (field & fields_in_group_) dispatch_.close();
  const Cycle before = dispatch_.now();
  at = dispatch_.pass(at);
  fields_in_group_ = field | (at == before ? fields_in_group_ : 0);
  if (alone || (in.unit >= Unit::branch && in.unit <= Unit::jump_register)) dispatch_.close();
  instruction_buffer_.add(at);
  return at;
}

// The unit works on one instruction at a time.
inline Cycle Timing::enter_memory_unit(Cycle dispatched) {
  Cycle start = std::max(dispatched + 1, memory_free_);
  memory_queue_.add(start + 1);
  return start;
}

void Timing::account(const Instruction& in, uint32_t pc, uint32_t next_pc, unsigned busy_cycles,
                     const VectorWork& work) {
  const Cycle at = dispatch(in, fetch(pc));
  auto forwarded_at = [](Cycle result) { return Completion{result, result + 1}; };
  auto in_float_unit = [&](unsigned latency) {
    float_free_ = at + latency;
    return Completion{float_free_, float_free_};
  };
  Completion done = forwarded_at(at + 1);
  switch (in.unit) {
    case Unit::alu: case Unit::jump: case Unit::system: break;
    case Unit::branch: case Unit::jump_register:  // a branch is predicted taken if it goes backward
      if (in.unit == Unit::jump_register || (next_pc != pc + 4) != (int32_t(in.immediate) < 0)) {
        fetched_ = at + refetch_latency - 1;
        next_in_row_ = ~0u;
      }
      break;
    case Unit::multiply:
      multiplier_free_ = at + 1;
      done = forwarded_at(at + multiply_latency);
      break;
    case Unit::divide:
      divider_free_ = at + divide_latency + busy_cycles;
      done = forwarded_at(divider_free_);
      break;
    case Unit::real: case Unit::real_move: done = in_float_unit(real_latency); break;
    case Unit::real_convert: done = in_float_unit(convert_latency); break;
    case Unit::real_divide: done = in_float_unit(real_divide_latency); break;
    case Unit::load: case Unit::store:  // the last row's response takes a cycle, and a load's write-back another
      busy_cycles += in.unit == Unit::load ? 2 : 1;
      memory_busy_ += busy_cycles;
      memory_free_ = enter_memory_unit(at) + busy_cycles;
      done = forwarded_at(memory_free_ + (in.unit == Unit::store));
      break;
    case Unit::configure: configured_ = at + 2; break;
    case Unit::vector: done = vector_.compute(at, work); break;
    case Unit::vector_load: case Unit::vector_store:
      memory_free_ = enter_memory_unit(at);
      done = vector_.move(at, in.unit == Unit::vector_store, work, memory_free_);
      memory_busy_ += in.unit == Unit::vector_load ? 2 : 3;
      for (unsigned cycles : work.bus_cycles) memory_busy_ += cycles;
  }
  if (in.rd) ready_[in.rd] = in.rd >= first_float ? done.retired : done.result;  // floats have no forwarding
  retired_ = std::max(retired_, done.retired);
  retirement_buffer_.add(retired_);
}

}  // namespace coral
