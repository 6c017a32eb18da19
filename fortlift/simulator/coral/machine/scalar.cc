// RV32I, M, Zbb, Zicsr and Zifencei.
#include <algorithm>
#include <bit>

#include "core.h"

namespace coral {
namespace {

enum class Format { r, i, unary, s, b, u, j, csr_immediate, none };

struct ScalarOp {
  uint32_t mask, match;
  Format format;
  Unit unit;
  Handler run;
};

constexpr uint32_t by_opcode = 0x7f, by_funct3 = 0x707f, by_funct7 = 0xfe00707f, by_funct12 = 0xfff0707f, by_all = ~0u;

// One of rs2 and the immediate is always zero, so a handler serves both forms.
template <typename F>
constexpr Handler computes(F) {
  return [](Core& c, const Instruction& in) { c.r[in.rd] = F{}(c.r[in.rs1], c.r[in.rs2] | in.immediate); };
}

template <typename F>
constexpr Handler divides(F) {
  return [](Core& c, const Instruction& in) {
    uint32_t a = c.r[in.rs1], b = c.r[in.rs2];
    bool is_signed = !(in.funct3() & 1);
    c.busy_cycles = std::bit_width(is_signed && int32_t(a) < 0 ? -a : a);
    c.r[in.rd] = is_signed ? F{}(int64_t(int32_t(a)), int64_t(int32_t(b))) : F{}(int64_t(a), int64_t(b));
  };
}

void jump(Core& c, uint32_t target) {
  if (target == c.pc) fail("the program waits for ever in a jump to itself");
  c.next_pc = target;
}

template <typename F>
constexpr Handler branches(F) {
  return [](Core& c, const Instruction& in) {
    if (F{}(c.r[in.rs1], c.r[in.rs2])) jump(c, c.pc + in.immediate);
  };
}

template <typename T>
void load_scalar(Core& c, const Instruction& in) {
  c.r[in.rd] = T(c.load(c.r[in.rs1] + in.immediate, sizeof(T)));
}

template <uint32_t size>
void store_scalar(Core& c, const Instruction& in) {
  c.store(c.r[in.rs1] + in.immediate, size, c.r[in.rs2]);
}

void add_to_pc(Core& c, const Instruction& in) { c.r[in.rd] = c.pc + in.immediate; }

void jump_and_link(Core& c, const Instruction& in) {
  jump(c, in.unit == Unit::jump ? c.pc + in.immediate : (c.r[in.rs1] + in.immediate) & ~1u);
  c.r[in.rd] = c.pc + 4;
}

void access_csr(Core& c, const Instruction& in) {
  enum Kind : unsigned { write = 1, set = 2, clear = 3 };
  const unsigned number = in.field(20, 12), kind = in.funct3() & 3;
  const uint32_t operand = in.funct3() & 4 ? in.vs1() : c.r[in.rs1], old = c.read_csr(number);
  if (kind == write) {
    c.write_csr(number, operand);
  } else if (in.vs1()) {  // with x0 or 0, the others only read
    c.write_csr(number, kind == set ? old | operand : old & ~operand);
  }
  c.r[in.rd] = old;
}

uint32_t or_bytes(uint32_t a) {
  uint32_t result = 0;
  for (uint32_t byte = 0xff; byte; byte <<= 8) result |= a & byte ? byte : 0;
  return result;
}

#define OF(expression) []([[maybe_unused]] auto a, [[maybe_unused]] auto b) { return expression; }
constexpr Handler add = computes(OF(a + b)), sll = computes(OF(a << b % 32)), srl = computes(OF(a >> b % 32)),
                  sra = computes(OF(int32_t(a) >> b % 32)), slt = computes(OF(int32_t(a) < int32_t(b))),
                  sltu = computes(OF(a < b)), bit_xor = computes(OF(a ^ b)), bit_or = computes(OF(a | b)),
                  bit_and = computes(OF(a & b)), ror = computes(OF(std::rotr(a, b % 32))),
                  quotient = divides(OF(b ? a / b : -1)), remainder = divides(OF(b ? a % b : a));

constexpr ScalarOp scalar_ops[] = {
    {by_opcode, 0x00000037, Format::u, Unit::alu, add},  // lui
    {by_opcode, 0x00000017, Format::u, Unit::alu, add_to_pc},  // auipc
    {by_opcode, 0x0000006f, Format::j, Unit::jump, jump_and_link},  // jal
    {by_funct3, 0x00000067, Format::i, Unit::jump_register, jump_and_link},  // jalr
    {by_funct3, 0x00000063, Format::b, Unit::branch, branches(OF(a == b))},  // beq
    {by_funct3, 0x00001063, Format::b, Unit::branch, branches(OF(a != b))},  // bne
    {by_funct3, 0x00004063, Format::b, Unit::branch, branches(OF(int32_t(a) < int32_t(b)))},  // blt
    {by_funct3, 0x00005063, Format::b, Unit::branch, branches(OF(int32_t(a) >= int32_t(b)))},  // bge
    {by_funct3, 0x00006063, Format::b, Unit::branch, branches(OF(a < b))},  // bltu
    {by_funct3, 0x00007063, Format::b, Unit::branch, branches(OF(a >= b))},  // bgeu
    {by_funct3, 0x00000003, Format::i, Unit::load, load_scalar<int8_t>},  // lb
    {by_funct3, 0x00001003, Format::i, Unit::load, load_scalar<int16_t>},  // lh
    {by_funct3, 0x00002003, Format::i, Unit::load, load_scalar<uint32_t>},  // lw
    {by_funct3, 0x00004003, Format::i, Unit::load, load_scalar<uint8_t>},  // lbu
    {by_funct3, 0x00005003, Format::i, Unit::load, load_scalar<uint16_t>},  // lhu
    {by_funct3, 0x00002007, Format::i, Unit::load, load_scalar<uint32_t>},  // flw
    {by_funct3, 0x00000023, Format::s, Unit::store, store_scalar<1>},  // sb
    {by_funct3, 0x00001023, Format::s, Unit::store, store_scalar<2>},  // sh
    {by_funct3, 0x00002023, Format::s, Unit::store, store_scalar<4>},  // sw
    {by_funct3, 0x00002027, Format::s, Unit::store, store_scalar<4>},  // fsw
    {by_funct3, 0x00000013, Format::i, Unit::alu, add},  // addi
    {by_funct3, 0x00002013, Format::i, Unit::alu, slt},  // slti
    {by_funct3, 0x00003013, Format::i, Unit::alu, sltu},  // sltiu
    {by_funct3, 0x00004013, Format::i, Unit::alu, bit_xor},  // xori
    {by_funct3, 0x00006013, Format::i, Unit::alu, bit_or},  // ori
    {by_funct3, 0x00007013, Format::i, Unit::alu, bit_and},  // andi
    {by_funct7, 0x00001013, Format::i, Unit::alu, sll},  // slli
    {by_funct7, 0x00005013, Format::i, Unit::alu, srl},  // srli
    {by_funct7, 0x40005013, Format::i, Unit::alu, sra},  // srai
    {by_funct7, 0x60005013, Format::i, Unit::alu, ror},  // rori
    {by_funct7, 0x00000033, Format::r, Unit::alu, add},  // add
    {by_funct7, 0x40000033, Format::r, Unit::alu, computes(OF(a - b))},  // sub
    {by_funct7, 0x00001033, Format::r, Unit::alu, sll},  // sll
    {by_funct7, 0x00002033, Format::r, Unit::alu, slt},  // slt
    {by_funct7, 0x00003033, Format::r, Unit::alu, sltu},  // sltu
    {by_funct7, 0x00004033, Format::r, Unit::alu, bit_xor},  // xor
    {by_funct7, 0x00005033, Format::r, Unit::alu, srl},  // srl
    {by_funct7, 0x40005033, Format::r, Unit::alu, sra},  // sra
    {by_funct7, 0x00006033, Format::r, Unit::alu, bit_or},  // or
    {by_funct7, 0x00007033, Format::r, Unit::alu, bit_and},  // and
    // M
    {by_funct7, 0x02000033, Format::r, Unit::multiply, computes(OF(a * b))},  // mul
    {by_funct7, 0x02001033, Format::r, Unit::multiply, computes(OF(int64_t(int32_t(a)) * int32_t(b) >> 32))},  // mulh
    {by_funct7, 0x02002033, Format::r, Unit::multiply, computes(OF(int64_t(int32_t(a)) * int64_t(b) >> 32))},  // mulhsu
    {by_funct7, 0x02003033, Format::r, Unit::multiply, computes(OF(uint64_t(a) * b >> 32))},  // mulhu
    {by_funct7, 0x02004033, Format::r, Unit::divide, quotient},  // div
    {by_funct7, 0x02005033, Format::r, Unit::divide, quotient},  // divu
    {by_funct7, 0x02006033, Format::r, Unit::divide, remainder},  // rem
    {by_funct7, 0x02007033, Format::r, Unit::divide, remainder},  // remu
    // Zbb
    {by_funct7, 0x40007033, Format::r, Unit::alu, computes(OF(a & ~b))},  // andn
    {by_funct7, 0x40006033, Format::r, Unit::alu, computes(OF(a | ~b))},  // orn
    {by_funct7, 0x40004033, Format::r, Unit::alu, computes(OF(a ^ ~b))},  // xnor
    {by_funct7, 0x0a004033, Format::r, Unit::alu, computes(OF(std::min<int32_t>(a, b)))},  // min
    {by_funct7, 0x0a005033, Format::r, Unit::alu, computes(OF(std::min(a, b)))},  // minu
    {by_funct7, 0x0a006033, Format::r, Unit::alu, computes(OF(std::max<int32_t>(a, b)))},  // max
    {by_funct7, 0x0a007033, Format::r, Unit::alu, computes(OF(std::max(a, b)))},  // maxu
    {by_funct7, 0x60001033, Format::r, Unit::alu, computes(OF(std::rotl(a, b % 32)))},  // rol
    {by_funct7, 0x60005033, Format::r, Unit::alu, ror},  // ror
    {by_funct12, 0x60001013, Format::unary, Unit::alu, computes(OF(std::countl_zero(a)))},  // clz
    {by_funct12, 0x60101013, Format::unary, Unit::alu, computes(OF(std::countr_zero(a)))},  // ctz
    {by_funct12, 0x60201013, Format::unary, Unit::alu, computes(OF(std::popcount(a)))},  // cpop
    {by_funct12, 0x60401013, Format::unary, Unit::alu, computes(OF(int8_t(a)))},  // sext.b
    {by_funct12, 0x60501013, Format::unary, Unit::alu, computes(OF(int16_t(a)))},  // sext.h
    {by_funct12, 0x08004033, Format::unary, Unit::alu, computes(OF(uint16_t(a)))},  // zext.h
    {by_funct12, 0x28705013, Format::unary, Unit::alu, computes(OF(or_bytes(a)))},  // orc.b
    {by_funct12, 0x69805013, Format::unary, Unit::alu, computes(OF(__builtin_bswap32(a)))},  // rev8
    // Zicsr, the fences, and the ways to stop
    {by_funct3, 0x00001073, Format::unary, Unit::system, access_csr},  // csrrw
    {by_funct3, 0x00002073, Format::unary, Unit::system, access_csr},  // csrrs
    {by_funct3, 0x00003073, Format::unary, Unit::system, access_csr},  // csrrc
    {by_funct3, 0x00005073, Format::csr_immediate, Unit::system, access_csr},  // csrrwi
    {by_funct3, 0x00006073, Format::csr_immediate, Unit::system, access_csr},  // csrrsi
    {by_funct3, 0x00007073, Format::csr_immediate, Unit::system, access_csr},  // csrrci
    {0x0000607f, 0x0000000f, Format::none, Unit::system, [](Core&, const Instruction&) {}},  // fence, fence.i
    {by_all, 0x08000073, Format::none, Unit::system, [](Core& c, const Instruction&) { c.halted = true; }},  // mpause
    {by_all, 0x00100073, Format::none, Unit::system, [](Core&, const Instruction&) { fail("ebreak"); }},
    {by_all, 0x00000073, Format::none, Unit::system, [](Core&, const Instruction&) { fail("ecall, with no system"); }},
    {by_all, 0x10500073, Format::none, Unit::system, [](Core&, const Instruction&) { fail("wfi, with no interrupt"); }},
};
#undef OF

uint32_t immediate_of(const Instruction& in, Format format) {
  uint32_t sign = in.field(31, 1);
  switch (format) {
    case Format::i: return sign_extend(in.field(20, 12), 12);
    case Format::s: return sign_extend(in.field(25, 7) << 5 | in.field(7, 5), 12);
    case Format::b: return -sign << 12 | in.field(7, 1) << 11 | in.field(25, 6) << 5 | in.field(8, 4) << 1;
    case Format::u: return in.word & 0xfffff000;
    case Format::j: return -sign << 20 | in.field(12, 8) << 12 | in.field(20, 1) << 11 | in.field(21, 10) << 1;
    default: return 0;
  }
}

}  // namespace

bool decode_scalar(Instruction& in) {
  for (const auto& [mask, match, format, unit, run] : scalar_ops) {
    if ((in.word & mask) != match) continue;
    bool two_sources = format == Format::r || format == Format::s || format == Format::b;
    in.run = run;
    in.unit = unit;
    in.immediate = immediate_of(in, format);
    if (format != Format::s && format != Format::b && format != Format::none) in.rd = in.vd();
    if (two_sources || format == Format::i || format == Format::unary) in.rs1 = in.vs1();
    if (two_sources) in.rs2 = in.vs2();
    in.needs_float = in.is_float_memory_opcode();
    if (in.needs_float) (unit == Unit::load ? in.rd : in.rs2) += first_float;
    return true;
  }
  return false;
}

}  // namespace coral
