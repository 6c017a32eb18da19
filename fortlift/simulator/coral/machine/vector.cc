// Decodes vector arithmetic, and runs what is common to its instructions.
#include "vector.h"

#include <algorithm>

#include "real.h"

namespace coral {
namespace {

void configure(Core& c, const Instruction& in) {
  const bool immediate_length = in.field(30, 2) == 3;
  const uint32_t word = immediate_length ? in.field(20, 10) : in.field(31, 1) ? c.r[in.rs2] : in.field(20, 11);
  VectorType type{word, 8u << (word >> 3 & 7), sign_extend(word, 3)};
  if (word >> 8 || type.bits > 32u >> std::max(0, -type.log_lmul)) {
    c.type = {};
    c.r[in.rd] = c.vl = 0;
    return;
  }
  uint32_t wanted = immediate_length ? in.vs1() : in.rs1 ? c.r[in.rs1] : in.rd ? ~0u : c.vl;
  c.type = type;
  c.r[in.rd] = c.vl = std::min(wanted, type.capacity());
}

// Elements of 32 bits are used where they lie.
uint32_t* unpack(const Group& group, unsigned count, uint32_t* space) {
  if (group.bits == 32) return reinterpret_cast<uint32_t*>(group.bytes);
  for (unsigned i = 0; i < count; i++) space[i] = group.bytes ? group.get(i) : 0;
  return space;
}

unsigned widest_dividend(const Lanes& lanes) {
  uint32_t all = 0;
  for (unsigned i = 0; i < lanes.count; i++)
    all |= lanes.a[i] & lanes.a_sign ? 2 * lanes.a_sign - lanes.a[i] : lanes.a[i];
  return std::bit_width(all);
}

uint32_t sign_of(unsigned traits, Trait trait, unsigned bits) { return traits & trait ? 1u << (bits - 1) : 0; }
bool has_vector_b(const Instruction& in) { return in.funct3() < 3 && in.op->selector == any; }
unsigned vector_rounding(const Core& c, const Instruction& in) {
  return in.needs_float ? rounding_mode(c, dynamic_rounding) : 0;
}

}  // namespace

void require(bool condition, const Instruction& in, const char* complaint) {
  if (!condition) fail("illegal instruction 0x%08x: %s", in.word, complaint);
}

void check_type(const Core& c, const Instruction& in) {
  require(!c.type.illegal(), in, "vtype is not set to a type that the core has; elements are at most 32 bits");
  require(!in.needs_float || c.type.bits == 32, in, "the core's floats have 32 bits");
}

Group group_at(Core& c, unsigned first, unsigned bits) {
  if (bits == 1) return single_register(c, first, 1);
  int log_emul = c.type.log_lmul + std::countr_zero(bits) - std::countr_zero(c.type.bits);
  if (bits < 8 || bits > 32) fail("illegal instruction: the core has no elements of %u bits", bits);
  if (log_emul > 3) fail("illegal instruction: an operand would take more than 8 registers");
  Group group{c.v + first * row_bytes, first, bits, log_emul};
  if (first & (group.count() - 1)) fail("illegal instruction: a group of %u cannot start at v%u", group.count(), first);
  return group;
}

void check_overlap(const Instruction& in, const Group& result, const Group& source) {
  if (result.bits == source.bits || !result.meets(source)) return;
  bool at_top = source.log_emul >= 0 && source.first + source.count() == result.first + result.count();
  require(result.bits < source.bits ? result.first == source.first : at_top, in, "its result overlaps a source");
}

void finish_tail(const Core& c, const Group& result, unsigned written) {
  if (!c.vl || (result.bits != 1 && !c.type.tail_agnostic())) return;
  unsigned bit = written * result.bits;
  if (bit % 8) result.bytes[bit / 8] |= 0xff << bit % 8;
  std::fill(result.bytes + (bit + 7) / 8, result.bytes + result.count() * row_bytes, 0xff);
}

uint32_t scalar_operand(const Core& c, const Instruction& in) { return c.r[in.rs1] | in.immediate; }

void record_work(Core& c, const Instruction& in, const Group& result, const Group& a, const Group& b) {
  c.work = {in.op->unit, result, a, b, in.masked(), bool(in.op->traits & accumulates)};
  c.work.elements = c.vl;
  c.work.capacity = c.type.capacity();
  c.work.bits = c.type.bits;
  if (!(in.op->traits & moves)) c.counters.vector_elements += c.vl;
}

void run_elementwise(Core& c, const Instruction& in) {
  check_type(c, in);
  const unsigned traits = in.op->traits, count = c.vl, bits = traits & of_masks ? 1 : c.type.bits;
  const unsigned a_bits = traits & wide_a ? bits * 2 : bits / (traits & half_a ? 2 : traits & quarter_a ? 4 : 1);
  const Group result = group_at(c, in.vd(), traits & to_mask ? 1 : traits & wide_result ? bits * 2 : bits);
  const Group a = traits & no_a ? Group{} : group_at(c, in.vs2(), a_bits);
  const Group b = has_vector_b(in) ? group_at(c, in.vs1(), bits) : Group{};
  check_overlap(in, result, a);
  check_overlap(in, result, b);
  require(!in.masked() || in.vd() || result.bits == 1, in, "its result overlaps its mask");

  uint32_t space[3][most_elements], scalar = scalar_operand(c, in) & (~0u >> (32 - bits));
  uint8_t v0[row_bytes];
  std::memcpy(v0, c.v, sizeof v0);
  const bool carries = in.masked() && traits & takes_carry;
  const Lanes lanes{.core = c,
                    .a = unpack(a, count, space[0]),
                    .b = b.bytes ? unpack(b, count, space[1]) : &scalar,
                    .result = unpack(result, count, space[2]),
                    .mask = in.masked() && !carries ? v0 : nullptr,
                    .carry = carries ? v0 : nullptr,
                    .count = count,
                    .b_step = b.bytes != nullptr,
                    .a_sign = sign_of(traits, signed_a, a_bits),
                    .b_sign = sign_of(traits, signed_b, bits),
                    .bits = bits,
                    .mode = vector_rounding(c, in)};
  record_work(c, in, result, a, b);
  if (in.op->unit == VectorUnit::divide) c.work.dividend_bits = widest_dividend(lanes);
  in.op->kernel(lanes);
  if (lanes.mask && c.type.mask_agnostic())
    for (unsigned i = 0; i < count; i++) lanes.result[i] |= bit_at(v0, i) ? 0 : ~0u;
  if (result.bits != 32)
    for (unsigned i = 0; i < count; i++) result.set(i, lanes.result[i]);
  finish_tail(c, result, count);
}

// Adds in element order, which is one of the orders that vfredusum may take.
void run_reduction(Core& c, const Instruction& in) {
  check_type(c, in);
  const unsigned traits = in.op->traits, bits = c.type.bits, sum_bits = traits & wide_result ? 2 * bits : bits;
  require(sum_bits <= 32, in, "the core has no elements of 64 bits");
  const Group result = single_register(c, in.vd(), sum_bits), start = single_register(c, in.vs1(), sum_bits);
  const Group a = group_at(c, in.vs2(), bits);
  uint32_t sum = start.get(0), element = 0;
  const Lanes lanes{.core = c,
                    .a = &element,
                    .b = &sum,
                    .result = &sum,
                    .mask = nullptr,
                    .carry = nullptr,
                    .count = 1,
                    .b_step = 0,
                    .a_sign = sign_of(traits, signed_a, bits),
                    .b_sign = sign_of(traits, signed_b, sum_bits),
                    .bits = bits,
                    .mode = vector_rounding(c, in)};
  for (unsigned i = 0; i < c.vl; i++) {
    if (!is_active(c, in, i)) continue;
    element = a.get(i);
    in.op->kernel(lanes);
    sum &= ~0u >> (32 - sum_bits);
  }
  if (c.vl) result.set(0, sum);
  finish_tail(c, result, 1);
  record_work(c, in, result, a, start);
}

bool decode_vector(Instruction& in) {
  if (in.field(0, 7) != 0x57) return false;
  if (in.funct3() == 7) {
    if (in.field(30, 2) == 2 && in.field(25, 5)) return false;
    in.run = configure;
    in.unit = Unit::configure;
    in.rd = in.vd();
    in.rs1 = in.field(30, 2) == 3 ? 0 : in.vs1();
    in.rs2 = in.field(30, 2) == 2 ? in.vs2() : 0;
    return true;
  }
  const unsigned form = 1u << in.funct3();
  for (auto table : {integer_vector_ops(), real_vector_ops(), crossing_vector_ops()}) {
    for (const VectorOp& op : table) {
      if (op.funct6 != in.field(26, 6) || !(op.forms & form) || (op.selector != any && op.selector != int(in.vs1())) ||
          op.traits & (in.masked() ? only_unmasked : only_masked) || (op.traits & no_a && in.vs2()))
        continue;
      in.run = op.run;
      in.op = &op;
      in.unit = Unit::vector;
      in.needs_float = form & (fvv | fvf);
      if (form == ivi) in.immediate = op.traits & unsigned_immediate ? in.vs1() : sign_extend(in.vs1(), 5);
      if (form & (ivx | mvx | fvf)) in.rs1 = in.vs1() + (in.needs_float ? first_float : 0);
      if (op.traits & to_scalar) in.rd = in.vd() + (in.needs_float ? first_float : 0);
      return true;
    }
  }
  return false;
}

}  // namespace coral
