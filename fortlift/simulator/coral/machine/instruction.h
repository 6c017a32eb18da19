// An instruction as decoded once, and what the cycle model needs to know of each execution.
#pragma once

#include <cstdint>

namespace coral {

struct Core;
struct Instruction;
struct VectorOp;
using Handler = void (*)(Core&, const Instruction&);

// In this order: integer arithmetic first, the three that jump together, and all that needs the vector state last.
enum class Unit : uint8_t {
  alu, multiply, divide, branch, jump, jump_register, load, store, real, real_move, real_convert, real_divide,
  system, configure, vector, vector_load, vector_store,
};

enum class VectorUnit : uint8_t {
  alu, adder, compare, count, multiply, divide, real, real_compare, estimate, real_divide,
  reduce, real_reduce, slide, gather,
};

constexpr uint8_t first_float = 32;  // the float registers are numbered after the integer ones

struct Instruction {
  Handler run = nullptr;
  const VectorOp* op = nullptr;
  uint32_t word = 0;
  uint32_t immediate = 0;
  uint8_t rd = 0, rs1 = 0, rs2 = 0, rs3 = 0;  // scalar registers; 0 for those it does not use
  Unit unit = Unit::alu;
  bool needs_float = false;

  uint32_t field(unsigned low, unsigned bits) const { return word >> low & ((1u << bits) - 1); }
  unsigned funct3() const { return field(12, 3); }
  // The register fields, which scalar instructions have in the same places.
  unsigned vd() const { return field(7, 5); }
  unsigned vs1() const { return field(15, 5); }
  unsigned vs2() const { return field(20, 5); }
  bool masked() const { return !field(25, 1); }
  bool is_float_memory_opcode() const { return (word & 0x5f) == 0x07; }  // LOAD-FP or STORE-FP, which vectors share
};

struct Registers {
  unsigned first = 0, count = 0;
};

struct VectorWork {
  VectorUnit unit = VectorUnit::alu;
  Registers result = {}, a = {}, b = {};  // for a store, `a` is the data; for an indexed access, `b` is the indices
  bool masked = false;
  bool accumulates = false;  // it reads its result's registers
  unsigned elements = 0, capacity = 0, bits = 0;  // vl, VLMAX and SEW, or zeros if it takes no notice of them
  unsigned dividend_bits = 0;                    // of the largest
  unsigned fields = 1;
  unsigned bus_cycles[8] = {};  // of a load or store, by the register that waits for them
};

// Each gives false if the word is not of its kind.
bool decode_scalar(Instruction& in);
bool decode_real(Instruction& in);
bool decode_vector(Instruction& in);
bool decode_vector_memory(Instruction& in);

constexpr int32_t sign_extend(uint32_t value, unsigned bits) { return int32_t(value << (32 - bits)) >> (32 - bits); }

}  // namespace coral
