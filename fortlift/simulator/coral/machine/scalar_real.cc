// The instructions of the F extension.
#include "core.h"
#include "real.h"

namespace coral {

unsigned rounding_mode(const Core& c, unsigned field) {
  unsigned mode = field == dynamic_rounding ? c.frm : field;
  if (mode > nearest_away) fail("illegal instruction: %u is not a rounding mode", mode);
  return mode;
}

namespace {

struct RealOp {
  uint32_t mask, match;
  const char* registers;  // of rd, rs1, rs2 and rs3: x or f
  Unit unit;
  Handler run;
};

// Masks. With `exact`, funct3 is part of the opcode and not a rounding mode.
constexpr uint32_t fused = 0x0600007f, binary = 0xfe00007f, unary = 0xfff0007f, exact = 0x7000;

template <typename F>
constexpr Handler real_handler(F) {
  return [](Core& c, const Instruction& in) {
    c.r[in.rd] = F{}(rounding_mode(c, in.funct3()), c.r[in.rs1], c.r[in.rs2], c.r[in.rs3]);
  };
}

#define OF(expression)                                                                    \
  real_handler([]([[maybe_unused]] unsigned mode, uint32_t a, [[maybe_unused]] uint32_t b, \
                  [[maybe_unused]] uint32_t c) { return expression; })
constexpr RealOp real_ops[] = {
    {fused, 0x00000043, "ffff", Unit::real, OF(real_fma(mode, a, b, c))},  // fmadd
    {fused, 0x00000047, "ffff", Unit::real, OF(real_fma(mode, a, b, c ^ sign_bit))},  // fmsub
    {fused, 0x0000004b, "ffff", Unit::real, OF(real_fma(mode, a ^ sign_bit, b, c))},  // fnmsub
    {fused, 0x0000004f, "ffff", Unit::real, OF(real_fma(mode, a ^ sign_bit, b, c ^ sign_bit))},  // fnmadd
    {binary, 0x00000053, "fff", Unit::real, OF(real_add(mode, a, b))},  // fadd
    {binary, 0x08000053, "fff", Unit::real, OF(real_add(mode, a, b ^ sign_bit))},  // fsub
    {binary, 0x10000053, "fff", Unit::real, OF(rounded<Arithmetic::multiply>(mode, a, b))},  // fmul
    {binary, 0x18000053, "fff", Unit::real_divide, OF(rounded<Arithmetic::divide>(mode, a, b))},  // fdiv
    {unary, 0x58000053, "ff", Unit::real_divide, OF(rounded<Arithmetic::root>(mode, a))},  // fsqrt
    {binary | exact, 0x20000053, "fff", Unit::real_move, OF((a & ~sign_bit) | (b & sign_bit))},  // fsgnj
    {binary | exact, 0x20001053, "fff", Unit::real_move, OF((a & ~sign_bit) | (~b & sign_bit))},  // fsgnjn
    {binary | exact, 0x20002053, "fff", Unit::real_move, OF(a ^ (b & sign_bit))},  // fsgnjx
    {binary | exact, 0x28000053, "fff", Unit::real, OF(real_min(a, b))},  // fmin
    {binary | exact, 0x28001053, "fff", Unit::real, OF(real_max(a, b))},  // fmax
    {binary | exact, 0xa0000053, "xff", Unit::real, OF(real_at_most(a, b))},  // fle
    {binary | exact, 0xa0001053, "xff", Unit::real, OF(real_less(a, b))},  // flt
    {binary | exact, 0xa0002053, "xff", Unit::real, OF(real_equal(a, b))},  // feq
    {unary, 0xc0000053, "xf", Unit::real_convert, OF(real_to_integer(mode, a, true))},  // fcvt.w.s
    {unary, 0xc0100053, "xf", Unit::real_convert, OF(real_to_integer(mode, a, false))},  // fcvt.wu.s
    {unary, 0xd0000053, "fx", Unit::real_convert, OF(rounded<Arithmetic::from_signed>(mode, a))},  // fcvt.s.w
    {unary, 0xd0100053, "fx", Unit::real_convert, OF(rounded<Arithmetic::from_unsigned>(mode, a))},  // fcvt.s.wu
    {unary | exact, 0xe0000053, "xf", Unit::real_move, OF(a)},  // fmv.x.w
    {unary | exact, 0xe0001053, "xf", Unit::real_move, OF(real_class(a))},  // fclass
    {unary | exact, 0xf0000053, "fx", Unit::real_move, OF(a)},  // fmv.w.x
};
#undef OF

}  // namespace

bool decode_real(Instruction& in) {
  for (const auto& [mask, match, registers, unit, run] : real_ops) {
    if ((in.word & mask) != match) continue;
    in.run = run;
    in.unit = unit;
    in.needs_float = true;
    uint8_t* operands[] = {&in.rd, &in.rs1, &in.rs2, &in.rs3};
    const unsigned numbers[] = {in.vd(), in.vs1(), in.vs2(), in.field(27, 5)};
    for (int i = 0; registers[i]; i++) *operands[i] = numbers[i] + (registers[i] == 'f' ? first_float : 0);
    return true;
  }
  return false;
}

}  // namespace coral
