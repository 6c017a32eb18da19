// The integer, fixed-point and mask instructions that work element by element, and their reductions.
#include <algorithm>

#include "vector.h"

namespace coral {
namespace {

using U = VectorUnit;
constexpr unsigned mask_logic = of_masks | only_unmasked | moves;

int64_t clip(const Element& e, int64_t value, int64_t lowest, int64_t highest) {
  e.core.vxsat |= value < lowest || value > highest;
  return std::clamp(value, lowest, highest);
}

int64_t clip_unsigned(const Element& e, int64_t value) { return clip(e, value, 0, (int64_t(1) << e.bits) - 1); }

int64_t clip_signed(const Element& e, int64_t value) {
  int64_t half = int64_t(1) << (e.bits - 1);
  return clip(e, value, -half, half - 1);
}

// Shifts right, rounding as vxrm says: to nearest with ties up, to nearest even, down, or to odd.
int64_t round_off(const Element& e, int64_t value, unsigned shift) {
  if (!shift) return value;
  int64_t kept = value >> shift, half = int64_t(1) << (shift - 1), lost = value & (2 * half - 1);
  switch (e.core.vxrm) {
    case 0: return kept + (lost >= half);
    case 1: return kept + (lost > half || (lost == half && kept & 1));
    case 2: return kept;
    default: return kept | (lost != 0);
  }
}

constexpr Kernel same = KERNEL(e.a), sum = KERNEL(e.a + e.b), difference = KERNEL(e.a - e.b),
                 least = KERNEL(std::min(e.a, e.b)), greatest = KERNEL(std::max(e.a, e.b)),
                 product = KERNEL(uint64_t(e.a) * e.b), high_product = KERNEL(uint64_t(e.a) * e.b >> e.bits),
                 plus_product = KERNEL(e.d + uint64_t(e.a) * e.b);

constexpr VectorOp integer_ops[] = {
    {0x00, ivv | ivx | ivi, any, 0, U::adder, run_elementwise, sum},  // vadd
    {0x02, ivv | ivx, any, 0, U::adder, run_elementwise, difference},  // vsub
    {0x03, ivx | ivi, any, 0, U::adder, EACH(e.b - e.a)},  // vrsub
    {0x04, ivv | ivx, any, 0, U::adder, run_elementwise, least},  // vminu
    {0x05, ivv | ivx, any, both_signed, U::adder, run_elementwise, least},  // vmin
    {0x06, ivv | ivx, any, 0, U::adder, run_elementwise, greatest},  // vmaxu
    {0x07, ivv | ivx, any, both_signed, U::adder, run_elementwise, greatest},  // vmax
    {0x09, ivv | ivx | ivi, any, 0, U::alu, EACH(e.a & e.b)},  // vand
    {0x0a, ivv | ivx | ivi, any, 0, U::alu, EACH(e.a | e.b)},  // vor
    {0x0b, ivv | ivx | ivi, any, 0, U::alu, EACH(e.a ^ e.b)},  // vxor
    {0x10, ivv | ivx | ivi, any, takes_carry | only_masked, U::adder, EACH(e.a + e.b + e.carry)},  // vadc
    {0x11, ivv | ivx | ivi, any, takes_carry | to_mask, U::compare, EACH((e.a + e.b + e.carry) >> e.bits)},  // vmadc
    {0x12, ivv | ivx, any, takes_carry | only_masked, U::adder, EACH(e.a - e.b - e.carry)},  // vsbc
    {0x13, ivv | ivx, any, takes_carry | to_mask, U::compare, EACH(e.a - e.b - e.carry < 0)},  // vmsbc
    {0x17, ivv | ivx | ivi, any, takes_carry | only_masked | moves, U::alu, EACH(e.carry ? e.b : e.a)},  // vmerge
    {0x17, ivv | ivx | ivi, any, no_a | only_unmasked | moves, U::alu, EACH(e.b)},  // vmv.v
    {0x18, ivv | ivx | ivi, any, to_mask, U::compare, EACH(e.a == e.b)},  // vmseq
    {0x19, ivv | ivx | ivi, any, to_mask, U::compare, EACH(e.a != e.b)},  // vmsne
    {0x1a, ivv | ivx, any, to_mask, U::compare, EACH(e.a < e.b)},  // vmsltu
    {0x1b, ivv | ivx, any, to_mask | both_signed, U::compare, EACH(e.a < e.b)},  // vmslt
    {0x1c, ivv | ivx | ivi, any, to_mask, U::compare, EACH(e.a <= e.b)},  // vmsleu
    {0x1d, ivv | ivx | ivi, any, to_mask | both_signed, U::compare, EACH(e.a <= e.b)},  // vmsle
    {0x1e, ivx | ivi, any, to_mask, U::compare, EACH(e.a > e.b)},  // vmsgtu
    {0x1f, ivx | ivi, any, to_mask | both_signed, U::compare, EACH(e.a > e.b)},  // vmsgt
    {0x25, ivv | ivx | ivi, any, unsigned_immediate, U::alu, EACH(e.a << (e.b & (e.bits - 1)))},  // vsll
    {0x28, ivv | ivx | ivi, any, unsigned_immediate, U::alu, EACH(e.a >> (e.b & (e.bits - 1)))},  // vsrl
    {0x29, ivv | ivx | ivi, any, unsigned_immediate | signed_a, U::alu, EACH(e.a >> (e.b & (e.bits - 1)))},  // vsra
    {0x2c, ivv | ivx | ivi, any, unsigned_immediate | wide_a, U::alu, EACH(e.a >> (e.b & (2 * e.bits - 1)))},  // vnsrl
    {0x2d, ivv | ivx | ivi, any, unsigned_immediate | wide_a | signed_a, U::alu,  // vnsra
     EACH(e.a >> (e.b & (2 * e.bits - 1)))},
    {0x12, mvv, 4, quarter_a | moves, U::alu, run_elementwise, same},  // vzext.vf4
    {0x12, mvv, 5, quarter_a | moves | signed_a, U::alu, run_elementwise, same},  // vsext.vf4
    {0x12, mvv, 6, half_a | moves, U::alu, run_elementwise, same},  // vzext.vf2
    {0x12, mvv, 7, half_a | moves | signed_a, U::alu, run_elementwise, same},  // vsext.vf2
    // Fixed point
    {0x20, ivv | ivx | ivi, any, 0, U::adder, EACH(clip_unsigned(e, e.a + e.b))},  // vsaddu
    {0x21, ivv | ivx | ivi, any, both_signed, U::adder, EACH(clip_signed(e, e.a + e.b))},  // vsadd
    {0x22, ivv | ivx, any, 0, U::adder, EACH(clip_unsigned(e, e.a - e.b))},  // vssubu
    {0x23, ivv | ivx, any, both_signed, U::adder, EACH(clip_signed(e, e.a - e.b))},  // vssub
    {0x27, ivv | ivx, any, both_signed, U::multiply,  // vsmul
     EACH(clip_signed(e, round_off(e, e.a * e.b, e.bits - 1)))},
    {0x2a, ivv | ivx | ivi, any, unsigned_immediate, U::alu, EACH(round_off(e, e.a, e.b & (e.bits - 1)))},  // vssrl
    {0x2b, ivv | ivx | ivi, any, unsigned_immediate | signed_a, U::alu,  // vssra
     EACH(round_off(e, e.a, e.b & (e.bits - 1)))},
    {0x2e, ivv | ivx | ivi, any, unsigned_immediate | wide_a, U::alu,  // vnclipu
     EACH(clip_unsigned(e, round_off(e, e.a, e.b & (2 * e.bits - 1))))},
    {0x2f, ivv | ivx | ivi, any, unsigned_immediate | wide_a | signed_a, U::alu,  // vnclip
     EACH(clip_signed(e, round_off(e, e.a, e.b & (2 * e.bits - 1))))},
    {0x08, mvv | mvx, any, 0, U::adder, EACH(round_off(e, e.a + e.b, 1))},  // vaaddu
    {0x09, mvv | mvx, any, both_signed, U::adder, EACH(round_off(e, e.a + e.b, 1))},  // vaadd
    {0x0a, mvv | mvx, any, 0, U::adder, EACH(round_off(e, e.a - e.b, 1))},  // vasubu
    {0x0b, mvv | mvx, any, both_signed, U::adder, EACH(round_off(e, e.a - e.b, 1))},  // vasub
    // Multiplication and division
    {0x20, mvv | mvx, any, 0, U::divide, EACH(e.b ? e.a / e.b : -1)},  // vdivu
    {0x21, mvv | mvx, any, both_signed, U::divide, EACH(e.b ? e.a / e.b : -1)},  // vdiv
    {0x22, mvv | mvx, any, 0, U::divide, EACH(e.b ? e.a % e.b : e.a)},  // vremu
    {0x23, mvv | mvx, any, both_signed, U::divide, EACH(e.b ? e.a % e.b : e.a)},  // vrem
    {0x24, mvv | mvx, any, 0, U::multiply, run_elementwise, high_product},  // vmulhu
    {0x25, mvv | mvx, any, 0, U::multiply, run_elementwise, product},  // vmul
    {0x26, mvv | mvx, any, signed_a, U::multiply, run_elementwise, high_product},  // vmulhsu
    {0x27, mvv | mvx, any, both_signed, U::multiply, run_elementwise, high_product},  // vmulh
    {0x29, mvv | mvx, any, accumulates, U::multiply, EACH(uint32_t(e.b) * e.d + e.a)},  // vmadd
    {0x2b, mvv | mvx, any, accumulates, U::multiply, EACH(e.a - uint32_t(e.b) * e.d)},  // vnmsub
    {0x2d, mvv | mvx, any, accumulates, U::multiply, run_elementwise, plus_product},  // vmacc
    {0x2f, mvv | mvx, any, accumulates, U::multiply, EACH(e.d - uint64_t(e.a) * e.b)},  // vnmsac
    // Widening
    {0x30, mvv | mvx, any, wide_result, U::adder, run_elementwise, sum},  // vwaddu
    {0x31, mvv | mvx, any, wide_result | both_signed, U::adder, run_elementwise, sum},  // vwadd
    {0x32, mvv | mvx, any, wide_result, U::adder, run_elementwise, difference},  // vwsubu
    {0x33, mvv | mvx, any, wide_result | both_signed, U::adder, run_elementwise, difference},  // vwsub
    {0x34, mvv | mvx, any, wide_result | wide_a, U::adder, run_elementwise, sum},  // vwaddu.w
    {0x35, mvv | mvx, any, wide_result | wide_a | both_signed, U::adder, run_elementwise, sum},  // vwadd.w
    {0x36, mvv | mvx, any, wide_result | wide_a, U::adder, run_elementwise, difference},  // vwsubu.w
    {0x37, mvv | mvx, any, wide_result | wide_a | both_signed, U::adder, run_elementwise, difference},  // vwsub.w
    {0x38, mvv | mvx, any, wide_result, U::multiply, run_elementwise, product},  // vwmulu
    {0x3a, mvv | mvx, any, wide_result | signed_a, U::multiply, run_elementwise, product},  // vwmulsu
    {0x3b, mvv | mvx, any, wide_result | both_signed, U::multiply, run_elementwise, product},  // vwmul
    {0x3c, mvv | mvx, any, wide_result | accumulates, U::multiply, run_elementwise, plus_product},  // vwmaccu
    {0x3d, mvv | mvx, any, wide_result | both_signed | accumulates, U::multiply,  // vwmacc
     run_elementwise, plus_product},
    {0x3e, mvx, any, wide_result | signed_a | accumulates, U::multiply, run_elementwise, plus_product},  // vwmaccus
    {0x3f, mvv | mvx, any, wide_result | signed_b | accumulates, U::multiply,  // vwmaccsu
     run_elementwise, plus_product},
    // Masks
    {0x18, mvv, any, mask_logic, U::alu, EACH(e.a & ~e.b)},  // vmandn
    {0x19, mvv, any, mask_logic, U::alu, EACH(e.a & e.b)},  // vmand
    {0x1a, mvv, any, mask_logic, U::alu, EACH(e.a | e.b)},  // vmor
    {0x1b, mvv, any, mask_logic, U::alu, EACH(e.a ^ e.b)},  // vmxor
    {0x1c, mvv, any, mask_logic, U::alu, EACH(e.a | ~e.b)},  // vmorn
    {0x1d, mvv, any, mask_logic, U::alu, EACH(~(e.a & e.b))},  // vmnand
    {0x1e, mvv, any, mask_logic, U::alu, EACH(~(e.a | e.b))},  // vmnor
    {0x1f, mvv, any, mask_logic, U::alu, EACH(~(e.a ^ e.b))},  // vmxnor
    // Reductions
    {0x00, mvv, any, 0, U::reduce, run_reduction, sum},  // vredsum
    {0x01, mvv, any, 0, U::reduce, REDUCE(e.a & e.b)},  // vredand
    {0x02, mvv, any, 0, U::reduce, REDUCE(e.a | e.b)},  // vredor
    {0x03, mvv, any, 0, U::reduce, REDUCE(e.a ^ e.b)},  // vredxor
    {0x04, mvv, any, 0, U::reduce, run_reduction, least},  // vredminu
    {0x05, mvv, any, both_signed, U::reduce, run_reduction, least},  // vredmin
    {0x06, mvv, any, 0, U::reduce, run_reduction, greatest},  // vredmaxu
    {0x07, mvv, any, both_signed, U::reduce, run_reduction, greatest},  // vredmax
    {0x30, ivv, any, wide_result, U::reduce, run_reduction, sum},  // vwredsumu
    {0x31, ivv, any, wide_result | both_signed, U::reduce, run_reduction, sum},  // vwredsum
};

}  // namespace

std::span<const VectorOp> integer_vector_ops() { return integer_ops; }

}  // namespace coral
