// The vector instructions that move data across lanes: slides, gathers, scans of masks, and moves.
#include <algorithm>
#include <utility>

#include "vector.h"

namespace coral {
namespace {

using U = VectorUnit;

// Writes element(i) to each active element from `first` on, in order.
template <typename F>
void fill(Core& c, const Instruction& in, const Group& result, unsigned first, F element) {
  require(!in.masked() || in.vd(), in, "its result overlaps its mask");
  for (unsigned i = first; i < c.vl; i++) {
    if (is_active(c, in, i)) result.set(i, element(i));
    else skip_element(c, result, i);
  }
  finish_tail(c, result, c.vl);
}

Group checked_group(Core& c, const Instruction& in, unsigned first) {
  check_type(c, in);
  return group_at(c, first, c.type.bits);
}

void keep_apart(const Instruction& in, const Group& result, const Group& source) {
  require(!result.meets(source), in, "its result overlaps a source");
}

bool slides_by_one(const Instruction& in) { return (1u << in.funct3()) & (mvx | fvf); }

void slide_up(Core& c, const Instruction& in) {
  const Group result = checked_group(c, in, in.vd()), a = checked_group(c, in, in.vs2());
  const uint32_t scalar = scalar_operand(c, in);
  keep_apart(in, result, a);
  if (slides_by_one(in)) fill(c, in, result, 0, [&](unsigned i) { return i ? a.get(i - 1) : scalar; });
  else fill(c, in, result, scalar, [&](unsigned i) { return a.get(i - scalar); });
  record_work(c, in, result, a, {});
}

void slide_down(Core& c, const Instruction& in) {
  const Group result = checked_group(c, in, in.vd()), a = checked_group(c, in, in.vs2());
  const uint64_t scalar = scalar_operand(c, in), capacity = c.type.capacity();
  if (slides_by_one(in)) fill(c, in, result, 0, [&](unsigned i) { return i + 1 < c.vl ? a.get(i + 1) : scalar; });
  else fill(c, in, result, 0, [&](unsigned i) { return i + scalar < capacity ? a.get(i + scalar) : 0; });
  record_work(c, in, result, a, {});
}

void gather(Core& c, const Instruction& in) {
  const Group result = checked_group(c, in, in.vd()), a = checked_group(c, in, in.vs2());
  const Group indices = in.funct3() ? Group{} : group_at(c, in.vs1(), in.op->funct6 == 0x0e ? 16 : c.type.bits);
  const unsigned capacity = c.type.capacity();
  keep_apart(in, result, a);
  keep_apart(in, result, indices);
  fill(c, in, result, 0, [&](unsigned i) {
    uint32_t index = indices.bytes ? indices.get(i) : scalar_operand(c, in);
    return index < capacity ? a.get(index) : 0;
  });
  record_work(c, in, result, a, indices);
}

void compress(Core& c, const Instruction& in) {
  const Group result = checked_group(c, in, in.vd()), a = checked_group(c, in, in.vs2());
  const Group chosen = single_register(c, in.vs1(), 1);
  keep_apart(in, result, a);
  keep_apart(in, result, chosen);
  unsigned kept = 0;
  for (unsigned i = 0; i < c.vl; i++)
    if (chosen.get(i)) result.set(kept++, a.get(i));
  finish_tail(c, result, kept);
  record_work(c, in, result, a, chosen);
}

void move_registers(Core& c, const Instruction& in) {
  check_type(c, in);
  const unsigned count = in.vs1() + 1;
  require(count <= 8 && std::has_single_bit(count) && !((in.vd() | in.vs2()) % count), in, "no such register group");
  std::memmove(c.v + in.vd() * row_bytes, c.v + in.vs2() * row_bytes, count * row_bytes);
  c.work = {U::alu, {in.vd(), count}, {in.vs2(), count}, {}};
}

void move_to_scalar(Core& c, const Instruction& in) {
  check_type(c, in);
  const Group a = single_register(c, in.vs2(), c.type.bits);
  if (a.bits < 32 && a.get(0) >> (a.bits - 1))
    fail("vmv.x.s drops the sign of an element of %u bits", unsigned(a.bits));
  c.r[in.rd] = a.get(0);
  record_work(c, in, {}, a, {});
}

void move_from_scalar(Core& c, const Instruction& in) {
  check_type(c, in);
  const Group result = single_register(c, in.vd(), c.type.bits);
  if (c.vl) result.set(0, scalar_operand(c, in));
  finish_tail(c, result, 1);
  record_work(c, in, result, {}, {});
}

void count_or_find(Core& c, const Instruction& in) {
  check_type(c, in);
  const Group a = single_register(c, in.vs2(), 1);
  uint32_t count = 0, first = ~0u;
  for (unsigned i = 0; i < c.vl; i++) {
    if (!is_active(c, in, i) || !a.get(i)) continue;
    count++;
    first = std::min(first, i);
  }
  c.r[in.rd] = in.vs1() & 1 ? first : count;
  record_work(c, in, {}, a, {});
}

// Bit 0 of the selector asks for the elements before the first one set, and bit 1 for that one itself.
void mark_first(Core& c, const Instruction& in) {
  check_type(c, in);
  const Group result = single_register(c, in.vd(), 1), a = single_register(c, in.vs2(), 1);
  keep_apart(in, result, a);
  bool found = false;
  fill(c, in, result, 0, [&](unsigned i) {
    if (found) return 0u;
    found = a.get(i);
    return in.vs1() >> found & 1;
  });
  record_work(c, in, result, a, {});
}

void iota(Core& c, const Instruction& in) {
  const Group result = checked_group(c, in, in.vd()), a = single_register(c, in.vs2(), 1);
  keep_apart(in, result, a);
  uint32_t count = 0;
  fill(c, in, result, 0, [&](unsigned i) { return std::exchange(count, count + a.get(i)); });
  record_work(c, in, result, a, {});
}

void number_elements(Core& c, const Instruction& in) {
  const Group result = checked_group(c, in, in.vd());
  fill(c, in, result, 0, [](unsigned i) { return i; });
  record_work(c, in, result, {}, {});
}

constexpr VectorOp crossing_ops[] = {
    {0x0c, ivv | ivx | ivi, any, moves | unsigned_immediate, U::gather, gather},
    {0x0e, ivv, any, moves, U::gather, gather},  // vrgatherei16
    {0x0e, ivx | ivi | mvx | fvf, any, moves | unsigned_immediate, U::slide, slide_up},
    {0x0f, ivx | ivi | mvx | fvf, any, moves | unsigned_immediate, U::slide, slide_down},
    {0x17, mvv, any, moves | only_unmasked, U::gather, compress},
    {0x27, ivi, any, moves | only_unmasked, U::alu, move_registers},
    {0x10, mvv | fvv, 0, moves | only_unmasked | to_scalar, U::alu, move_to_scalar},
    {0x10, mvx | fvf, any, moves | only_unmasked | no_a, U::alu, move_from_scalar},
    {0x10, mvv, 16, moves | to_scalar, U::count, count_or_find},  // vcpop
    {0x10, mvv, 17, moves | to_scalar, U::count, count_or_find},  // vfirst
    {0x14, mvv, 1, moves, U::alu, mark_first},                    // vmsbf
    {0x14, mvv, 2, moves, U::alu, mark_first},                    // vmsof
    {0x14, mvv, 3, moves, U::alu, mark_first},                    // vmsif
    {0x14, mvv, 16, moves, U::count, iota},
    {0x14, mvv, 17, moves | no_a, U::alu, number_elements},  // vid
};

}  // namespace

std::span<const VectorOp> crossing_vector_ops() { return crossing_ops; }

}  // namespace coral
