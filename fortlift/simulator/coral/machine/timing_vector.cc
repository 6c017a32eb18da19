// The vector unit's share of the cycle model.
#include <bit>

#include "memory.h"
#include "timing.h"

namespace coral {
namespace {

constexpr unsigned decode_latency = 4;  // from the scalar core's dispatch to the vector unit's

// The front end lowers LMUL to the least that holds vl elements.
Registers in_use(Registers group, const VectorWork& work) {
  if (work.capacity && group.count > 1)
    group.count = std::max(1u, group.count * std::bit_ceil(work.elements) / work.capacity);
  return group;
}

}  // namespace

inline Cycle VectorPipeline::start(Cycle earliest) {
  return dispatcher_.pass(std::max(earliest, reorder_buffer_.vacancy()));
}

inline void VectorPipeline::finish(Cycle done) { reorder_buffer_.add(retirement_.pass(done)); }

inline Cycle VectorPipeline::ready(const Registers& group, unsigned step, unsigned steps) const {
  return group.count ? ready_[group.first + step * group.count / steps] : 0;
}

// A reader waits for every earlier write of the register, and not just for the last.
inline void VectorPipeline::written(unsigned number, Cycle done) { ready_[number] = std::max(ready_[number], done); }

// The cycle at which a micro-operation that starts now can pass its result on.
inline Cycle VectorPipeline::execute(Cycle at, const VectorWork& work, unsigned step) {
  auto occupy = [&](Cycle& unit, unsigned cycles) { return unit = std::max(unit, at) + cycles; };
  const bool empty = step * row_bytes * 8 >= work.elements * work.bits;
  switch (work.unit) {
    case VectorUnit::alu: return alus_.pass(at) + 3;
    case VectorUnit::adder: return alus_.pass(at) + 4;
    case VectorUnit::count: return alus_.pass(at) + 5;
    case VectorUnit::multiply: return multipliers_.pass(at) + 4;
    case VectorUnit::real: return float_units_.pass(at) + 6;
    // Only one unit of each pair does these.
    case VectorUnit::compare: return alus_.pass_alone(at) + 4;
    case VectorUnit::real_compare: return float_units_.pass_alone(at) + 6;
    case VectorUnit::estimate: return float_units_.pass_alone(at) + 7;
    // These are not pipelined.
    case VectorUnit::divide: return occupy(divider_free_, empty ? 2 : 3 + work.dividend_bits / 3) + 2;
    case VectorUnit::real_divide: return occupy(divider_free_, 14) + 2;
    case VectorUnit::reduce: return occupy(reducer_free_, 1) + 4;
    case VectorUnit::real_reduce: return occupy(reducer_free_, empty ? 2 : 12) + 3;
    case VectorUnit::slide: return occupy(permuter_free_, step ? 3 : 5);
    case VectorUnit::gather: return occupy(permuter_free_, step ? 2 : 5);
  }
  return at;
}

Completion VectorPipeline::compute(Cycle dispatched, const VectorWork& work) {
  const Registers result = in_use(work.result, work), a = in_use(work.a, work), b = in_use(work.b, work);
  const bool compares = work.unit == VectorUnit::compare || work.unit == VectorUnit::real_compare;
  unsigned steps = std::max({result.count, a.count, b.count, 1u});
  if (work.unit == VectorUnit::count) steps = std::max(steps, std::bit_ceil(work.elements) * work.bits / 8 / row_bytes);
  const Cycle earliest = std::max(decoder_.pass(dispatched + decode_latency), work.masked ? ready_[0] : 0);
  Cycle done[8];
  // The permuter reads the register file itself, so it waits until all that came before has retired.
  if (work.unit == VectorUnit::slide || work.unit == VectorUnit::gather)
    permuter_free_ = std::max(permuter_free_, retirement_.now());
  for (unsigned step = 0; step < steps; step++) {
    Cycle operands = std::max(ready(a, step, steps), ready(b, step, steps));
    if (work.accumulates || (compares && step + 1 == steps)) operands = std::max(operands, ready(result, step, steps));
    done[step] = execute(start(std::max(earliest, operands)), work, step);
    finish(done[step]);
  }
  for (unsigned step = 0; step < steps && result.count; step++)
    written(result.first + step * result.count / steps, done[step]);
  return {retirement_.now(), retirement_.now() + 1};
}

Completion VectorPipeline::move(Cycle dispatched, bool store, const VectorWork& work, Cycle& bus) {
  const Registers whole = store ? work.a : work.result, indices = in_use(work.b, work);
  const unsigned apart = whole.count / work.fields;
  const unsigned steps = in_use({0, apart}, work).count * work.fields;
  const Cycle earliest = std::max(decoder_.pass(dispatched + decode_latency), work.masked ? ready_[0] : 0);
  // Data, masks and indices reach the load/store unit one register a cycle. A plain load waits for none of them.
  const bool hands_over = store || work.masked || indices.count;
  Cycle written_back = bus;
  handed_over_ = std::max(handed_over_, bus);
  for (unsigned step = 0; step < steps; step++) {
    const unsigned number = whole.first + step % work.fields * apart + step / work.fields;
    const Cycle at = start(std::max({earliest, store ? ready_[number] : 0, ready(indices, step, steps)}));
    if (hands_over) {
      handed_over_ = std::max(handed_over_, at) + 1;
      bus = std::max(bus, handed_over_);
    }
    bus += work.bus_cycles[step];
    written_back = std::max(written_back + 1, bus + 2);
    const Cycle done = std::max(written_back, at) + 2;
    if (!store) written(number, done);
    finish(done);
  }
  const Cycle retired = store ? bus + 3 : retirement_.now() + 1;
  bus = written_back;
  return {0, retired};
}

}  // namespace coral
