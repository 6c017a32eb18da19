// Register groups, and the rows of the tables that describe the vector instructions.
#pragma once

#include <bit>
#include <span>

#include "core.h"

namespace coral {

constexpr unsigned most_elements = 8 * row_bytes;

inline bool bit_at(const uint8_t* bytes, unsigned i) { return bytes[i / 8] >> i % 8 & 1; }

// An operand. A mask has elements of one bit.
struct Group {
  uint8_t* bytes = nullptr;
  unsigned first = 0, bits = 0;
  int log_emul = 0;

  unsigned count() const { return !bytes ? 0 : log_emul > 0 ? 1u << log_emul : 1; }
  operator Registers() const { return {first, count()}; }
  bool meets(const Group& other) const {
    return bytes && other.bytes && first < other.first + other.count() && other.first < first + count();
  }

  uint32_t get(unsigned i) const {
    if (bits == 1) return bit_at(bytes, i);
    if (bits == 8) return bytes[i];
    return bits == 16 ? reinterpret_cast<uint16_t*>(bytes)[i] : reinterpret_cast<uint32_t*>(bytes)[i];
  }

  void set(unsigned i, uint32_t value) const {
    if (bits == 32) reinterpret_cast<uint32_t*>(bytes)[i] = value;
    else if (bits == 16) reinterpret_cast<uint16_t*>(bytes)[i] = value;
    else if (bits == 8) bytes[i] = value;
    else bytes[i / 8] = (bytes[i / 8] & ~(1 << i % 8)) | (value & 1) << i % 8;
  }
};

// The group that holds VLMAX elements of this width, checked for legality.
Group group_at(Core& c, unsigned first, unsigned bits);
inline Group single_register(Core& c, unsigned number, unsigned bits) {
  return {c.v + number * row_bytes, number, bits};
}
inline bool is_active(const Core& c, const Instruction& in, unsigned i) { return !in.masked() || bit_at(c.v, i); }

void require(bool condition, const Instruction& in, const char* complaint);
void check_type(const Core& c, const Instruction& in);
void check_overlap(const Instruction& in, const Group& result, const Group& source);

// Agnostic elements become all ones, so that a program that counts on them goes wrong here as it might on some core.
void finish_tail(const Core& c, const Group& result, unsigned written);
inline void skip_element(const Core& c, const Group& result, unsigned i) {
  if (c.type.mask_agnostic()) result.set(i, ~0u);
}

// The forms of an instruction, as a set of values of funct3.
enum Form : unsigned { ivv = 1, fvv = 2, mvv = 4, ivi = 8, ivx = 16, fvf = 32, mvx = 64 };

enum Trait : unsigned {
  signed_a = 1 << 0,  // `a` is vs2, and `b` is vs1, a scalar or an immediate
  signed_b = 1 << 1,
  both_signed = signed_a | signed_b,
  wide_result = 1 << 2,
  wide_a = 1 << 3,
  half_a = 1 << 4,
  quarter_a = 1 << 5,
  no_a = 1 << 6,
  to_mask = 1 << 7,
  of_masks = 1 << 8,
  accumulates = 1 << 9,
  takes_carry = 1 << 10,  // v0 is an operand and not a mask
  only_masked = 1 << 11,
  only_unmasked = 1 << 12,
  unsigned_immediate = 1 << 13,
  moves = 1 << 14,  // is not arithmetic
  to_scalar = 1 << 15,
};

// The elements of one instruction, each zero-extended to 32 bits.
struct Lanes {
  Core& core;
  const uint32_t *a, *b;
  uint32_t* result;
  const uint8_t* mask;   // null if all are active
  const uint8_t* carry;  // null if there is none
  unsigned count, b_step;
  uint32_t a_sign, b_sign;  // the sign bit, or 0 if unsigned
  unsigned bits, mode;
};

struct Element {
  int64_t a, b;
  uint32_t d;  // the result's old value
  bool carry;
  unsigned bits, mode;  // SEW and the float rounding mode
  Core& core;
};

using Kernel = void (*)(const Lanes&);

struct VectorOp {
  unsigned funct6, forms;
  int selector;  // what vs1 must hold, or `any`
  unsigned traits;
  VectorUnit unit;
  Handler run;
  Kernel kernel = nullptr;
};
constexpr int any = -1;

void run_elementwise(Core& c, const Instruction& in);
void run_reduction(Core& c, const Instruction& in);
uint32_t scalar_operand(const Core& c, const Instruction& in);
void record_work(Core& c, const Instruction& in, const Group& result, const Group& a, const Group& b);

template <typename F>
constexpr Kernel kernel_of(F) {
  return [](const Lanes& given) {
    const Lanes l = given;
    for (unsigned i = 0; i < l.count; i++) {
      if (l.mask && !bit_at(l.mask, i)) continue;
      int64_t a = int64_t(l.a[i] ^ l.a_sign) - l.a_sign, b = int64_t(l.b[i * l.b_step] ^ l.b_sign) - l.b_sign;
      l.result[i] = F{}(Element{a, b, l.result[i], l.carry && bit_at(l.carry, i), l.bits, l.mode, l.core});
    }
  };
}
#define KERNEL(expression) kernel_of([](const Element& e) -> uint32_t { return expression; })
#define EACH(expression) run_elementwise, KERNEL(expression)
#define REDUCE(expression) run_reduction, KERNEL(expression)

std::span<const VectorOp> integer_vector_ops(), real_vector_ops(), crossing_vector_ops();

}  // namespace coral
