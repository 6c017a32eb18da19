// The float instructions of Zve32f that work element by element, and their reductions.
#include "real.h"
#include "vector.h"

namespace coral {
namespace {

using U = VectorUnit;

constexpr Kernel to_unsigned = KERNEL(real_to_integer(e.mode, e.a, false, e.bits)),
                 to_signed = KERNEL(real_to_integer(e.mode, e.a, true, e.bits)),
                 cut_unsigned = KERNEL(real_to_integer(toward_zero, e.a, false, e.bits)),
                 cut_signed = KERNEL(real_to_integer(toward_zero, e.a, true, e.bits)),
                 of_unsigned = KERNEL(rounded<Arithmetic::from_unsigned>(e.mode, e.a)),
                 of_signed = KERNEL(rounded<Arithmetic::from_signed>(e.mode, e.a));

// Zve32f has these, but the RTL does not finish one at any length.
void refuse_conversion(Core&, const Instruction&) {
  fail("a conversion between floats and 16-bit integers hangs the core");
}

constexpr VectorOp real_lane_ops[] = {
    {0x00, fvv | fvf, any, 0, U::real, EACH(real_add(e.mode, e.a, e.b))},  // vfadd
    {0x02, fvv | fvf, any, 0, U::real, EACH(real_add(e.mode, e.a, e.b ^ sign_bit))},  // vfsub
    {0x27, fvf, any, 0, U::real, EACH(real_add(e.mode, e.b, e.a ^ sign_bit))},  // vfrsub
    {0x24, fvv | fvf, any, 0, U::real, EACH(rounded<Arithmetic::multiply>(e.mode, e.a, e.b))},  // vfmul
    {0x20, fvv | fvf, any, 0, U::real_divide, EACH(rounded<Arithmetic::divide>(e.mode, e.a, e.b))},  // vfdiv
    {0x21, fvf, any, 0, U::real_divide, EACH(rounded<Arithmetic::divide>(e.mode, e.b, e.a))},  // vfrdiv
    {0x28, fvv | fvf, any, accumulates, U::real, EACH(real_fma(e.mode, e.b, e.d, e.a))},  // vfmadd
    {0x29, fvv | fvf, any, accumulates, U::real,  // vfnmadd
     EACH(real_fma(e.mode, e.b ^ sign_bit, e.d, e.a ^ sign_bit))},
    {0x2a, fvv | fvf, any, accumulates, U::real, EACH(real_fma(e.mode, e.b, e.d, e.a ^ sign_bit))},  // vfmsub
    {0x2b, fvv | fvf, any, accumulates, U::real, EACH(real_fma(e.mode, e.b ^ sign_bit, e.d, e.a))},  // vfnmsub
    {0x2c, fvv | fvf, any, accumulates, U::real, EACH(real_fma(e.mode, e.b, e.a, e.d))},  // vfmacc
    {0x2d, fvv | fvf, any, accumulates, U::real,  // vfnmacc
     EACH(real_fma(e.mode, e.b ^ sign_bit, e.a, e.d ^ sign_bit))},
    {0x2e, fvv | fvf, any, accumulates, U::real, EACH(real_fma(e.mode, e.b, e.a, e.d ^ sign_bit))},  // vfmsac
    {0x2f, fvv | fvf, any, accumulates, U::real, EACH(real_fma(e.mode, e.b ^ sign_bit, e.a, e.d))},  // vfnmsac
    {0x04, fvv | fvf, any, 0, U::real, EACH(real_min(e.a, e.b))},  // vfmin
    {0x06, fvv | fvf, any, 0, U::real, EACH(real_max(e.a, e.b))},  // vfmax
    {0x08, fvv | fvf, any, 0, U::real, EACH((e.a & ~sign_bit) | (e.b & sign_bit))},  // vfsgnj
    {0x09, fvv | fvf, any, 0, U::real, EACH((e.a & ~sign_bit) | (~e.b & sign_bit))},  // vfsgnjn
    {0x0a, fvv | fvf, any, 0, U::real, EACH(e.a ^ (e.b & sign_bit))},  // vfsgnjx
    {0x17, fvf, any, takes_carry | only_masked | moves, U::alu, EACH(e.carry ? e.b : e.a)},  // vfmerge
    {0x17, fvf, any, no_a | only_unmasked | moves, U::alu, EACH(e.b)},  // vfmv.v.f
    {0x18, fvv | fvf, any, to_mask, U::real_compare, EACH(real_equal(e.a, e.b))},  // vmfeq
    {0x19, fvv | fvf, any, to_mask, U::real_compare, EACH(real_at_most(e.a, e.b))},  // vmfle
    {0x1b, fvv | fvf, any, to_mask, U::real_compare, EACH(real_less(e.a, e.b))},  // vmflt
    {0x1c, fvv | fvf, any, to_mask, U::real_compare, EACH(!real_equal(e.a, e.b))},  // vmfne
    {0x1d, fvf, any, to_mask, U::real_compare, EACH(real_less(e.b, e.a))},  // vmfgt
    {0x1f, fvf, any, to_mask, U::real_compare, EACH(real_at_most(e.b, e.a))},  // vmfge
    {0x13, fvv, 0, 0, U::real_divide, EACH(rounded<Arithmetic::root>(e.mode, e.a))},  // vfsqrt
    {0x13, fvv, 4, 0, U::estimate, EACH(reciprocal_root_estimate(e.a))},  // vfrsqrt7
    {0x13, fvv, 5, 0, U::estimate, EACH(reciprocal_estimate(e.mode, e.a))},  // vfrec7
    {0x13, fvv, 16, 0, U::real, EACH(real_class(e.a))},  // vfclass
    // Conversions. Those that widen or narrow are between f32 and 16-bit integers.
    {0x12, fvv, 0, 0, U::real, run_elementwise, to_unsigned},  // vfcvt.xu.f
    {0x12, fvv, 1, 0, U::real, run_elementwise, to_signed},  // vfcvt.x.f
    {0x12, fvv, 2, 0, U::real, run_elementwise, of_unsigned},  // vfcvt.f.xu
    {0x12, fvv, 3, 0, U::real, run_elementwise, of_signed},  // vfcvt.f.x
    {0x12, fvv, 6, 0, U::real, run_elementwise, cut_unsigned},  // vfcvt.rtz.xu.f
    {0x12, fvv, 7, 0, U::real, run_elementwise, cut_signed},  // vfcvt.rtz.x.f
    {0x12, fvv, 10, 0, U::real, refuse_conversion},  // vfwcvt.f.xu
    {0x12, fvv, 11, 0, U::real, refuse_conversion},  // vfwcvt.f.x
    {0x12, fvv, 16, 0, U::real, refuse_conversion},  // vfncvt.xu.f
    {0x12, fvv, 17, 0, U::real, refuse_conversion},  // vfncvt.x.f
    {0x12, fvv, 22, 0, U::real, refuse_conversion},  // vfncvt.rtz.xu.f
    {0x12, fvv, 23, 0, U::real, refuse_conversion},  // vfncvt.rtz.x.f
    // Reductions
    {0x01, fvv, any, 0, U::real_reduce, REDUCE(real_add(e.mode, e.b, e.a))},  // vfredusum
    {0x03, fvv, any, 0, U::real_reduce, REDUCE(real_add(e.mode, e.b, e.a))},  // vfredosum
    {0x05, fvv, any, 0, U::real_reduce, REDUCE(real_min(e.b, e.a))},  // vfredmin
    {0x07, fvv, any, 0, U::real_reduce, REDUCE(real_max(e.b, e.a))},  // vfredmax
};

}  // namespace

std::span<const VectorOp> real_vector_ops() { return real_lane_ops; }

}  // namespace coral
