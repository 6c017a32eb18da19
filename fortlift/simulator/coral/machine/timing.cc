#include "timing.h"

namespace coral {

Cycle Timing::operands_ready(const VectorWork& work, unsigned step, unsigned steps) const {
  Cycle ready = work.masked ? vector_ready_[0] : 0;
  for (const Registers& group : {work.a, work.b, work.result})
    if (group.count) ready = std::max(ready, vector_ready_[group.first + step * group.count / steps]);
  return ready;
}

Cycle Timing::vector_arithmetic(Cycle start, const VectorWork& work) {
  const unsigned steps = std::max({work.result.count, work.a.count, work.b.count, 1u});
  Cycle done = 0, results[8];
  for (unsigned step = 0; step < steps; step++) {
    Cycle at = vector_dispatch_.pass(std::max({start, reorder_buffer_.vacancy(), operands_ready(work, step, steps)}));
    auto occupy = [&](Cycle& unit, unsigned cycles) { return unit = std::max(unit, at) + cycles; };
    switch (work.unit) {
      case VectorUnit::alu: case VectorUnit::compare: case VectorUnit::mask: done = alus_.pass(at) + 3; break;
      case VectorUnit::multiply: done = multipliers_.pass(at) + 4; break;
      case VectorUnit::divide: done = occupy(vector_divider_free_, 33) + 2; break;
      case VectorUnit::real_divide: done = occupy(vector_divider_free_, 9) + 2; break;
      case VectorUnit::real_root: done = occupy(vector_divider_free_, 14) + 2; break;
      case VectorUnit::real_reduce: done = occupy(permuter_free_, 12) + 2; break;
      case VectorUnit::reduce: case VectorUnit::slide: case VectorUnit::gather:
        done = occupy(permuter_free_, step ? 3 : 5) + 2;
        break;
      default: done = float_units_.pass(at) + 6;
    }
    reorder_buffer_.add(retired_ = std::max(retired_, done));
    results[step] = done;
  }
  for (unsigned step = 0; step < steps && work.result.count; step++)
    vector_ready_[work.result.first + step * work.result.count / steps] = results[step];
  return done;
}

Cycle Timing::vector_memory(Cycle start, bool store, const VectorWork& work) {
  const unsigned steps = std::max(work.result.count, work.a.count);
  Cycle bus = std::max(memory_free_, start) + store;
  for (unsigned step = 0; step < steps; step++) {
    Cycle at = std::max(start, reorder_buffer_.vacancy());
    if (store || work.masked || work.b.count) at = std::max(at, operands_ready(work, step, steps));
    at = vector_dispatch_.pass(at);
    bus = std::max(bus, at + 2 * store) + work.bus_cycles[step];
    memory_busy_ += work.bus_cycles[step];
    if (!store) vector_ready_[work.result.first + step] = bus + 3;
    reorder_buffer_.add(retired_ = std::max(retired_, bus + 2));
  }
  memory_busy_ += 2 + store;
  return memory_free_ = bus + 2;
}

void Timing::account(const Instruction& in, uint32_t pc, uint32_t next_pc, unsigned busy_cycles, const VectorWork& work) {
  Cycle at = std::max({fetched_, ready_[in.rs1], ready_[in.rs2], ready_[in.rs3], ready_[in.rd]}), done = 0;
  auto alone = [&](Cycle earliest) {
    dispatch_.close();
    at = dispatch_.pass(std::max(at, earliest));
    dispatch_.close();
    return at;
  };
  switch (in.unit) {
    case Unit::alu: done = dispatch_.pass(at) + 1; break;
    case Unit::multiply:
      multiplier_free_ = dispatch_.pass(std::max(at, multiplier_free_)) + 1;
      done = multiplier_free_ + 1;
      break;
    case Unit::divide: done = divider_free_ = alone(divider_free_) + 4 + busy_cycles; break;
    case Unit::branch: case Unit::jump: case Unit::jump_register: {
      done = dispatch_.pass(at) + 1;
      bool taken = next_pc != pc + 4, guess = in.unit == Unit::jump || (in.unit == Unit::branch && int32_t(in.immediate) < 0);
      fetched_ = done + (taken != guess ? 3 : 0);
      break;
    }
    case Unit::load: case Unit::store:
      at = std::max(at, memory_queue_.vacancy());
      at = in.needs_float ? alone(0) : dispatch_.pass(at);
      memory_queue_.add(at = std::max(at + 1, memory_free_));
      busy_cycles += in.unit == Unit::load ? 2 : 1;
      memory_busy_ += busy_cycles;
      done = memory_free_ = at + busy_cycles;
      break;
    case Unit::real: case Unit::real_move: done = float_free_ = alone(float_free_) + 2; break;
    case Unit::real_divide: done = float_free_ = alone(float_free_) + 15; break;
    case Unit::system: done = alone(finished_) + 1; break;
    case Unit::configure: configured_ = done = dispatch_.pass(std::max(at, configured_)) + 1; break;
    case Unit::vector:
      done = vector_arithmetic(dispatch_.pass(std::max(at, vector_queue_.vacancy())) + 1, work);
      vector_queue_.add(vector_dispatch_.now());
      break;
    case Unit::vector_load: case Unit::vector_store:
      at = dispatch_.pass(std::max({at, configured_, vector_queue_.vacancy(), memory_queue_.vacancy()}));
      memory_queue_.add(std::max(at + 1, memory_free_));
      done = vector_memory(at + 1, in.unit == Unit::vector_store, work);
      vector_queue_.add(vector_dispatch_.now());
  }
  if (in.rd) ready_[in.rd] = done;
  finished_ = std::max(finished_, done);
}

}  // namespace coral
