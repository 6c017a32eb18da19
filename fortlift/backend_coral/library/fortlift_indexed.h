// Indexed loads and stores of any length. `offsets` is a vuint32mN_t of bytes, for N = `lmul`.
//
// The core lowers LMUL to the least that holds vl elements. For one or two of 16 or 32 bits, that is a fraction for
// which its load/store unit has no case, so a load gives nothing and a store hangs. Those go as four lanes with a mask.
#pragma once

#include <riscv_vector.h>

// The length is hidden from the compiler, which would shorten an instruction to the lanes that are used.
static inline __attribute__((always_inline)) size_t fl_padded(size_t vl) {
  size_t length = vl < 4 ? 4 : vl;
  __asm__("" : "+r"(length));
  return length;
}

#define FL_IS_LONG(vl) __builtin_expect((vl) > 2, 1)
#define FL_USED(lmul, vl) __riscv_vmsltu(__riscv_vid_v_u32m##lmul(fl_padded(vl)), vl, fl_padded(vl))

// Always with the mask, which takes less code than `fl_gather` and more time.
#define fl_gather_padded(lmul, base, offsets, vl) __riscv_vluxei32(FL_USED(lmul, vl), base, offsets, fl_padded(vl))

#define fl_gather(lmul, base, offsets, vl) \
  (FL_IS_LONG(vl) ? __riscv_vluxei32(base, offsets, vl) : fl_gather_padded(lmul, base, offsets, vl))

// These two store in the order of the lanes.
#define fl_scatter(lmul, base, offsets, values, vl)             \
  (FL_IS_LONG(vl) ? __riscv_vsoxei32(base, offsets, values, vl) \
                  : __riscv_vsoxei32(FL_USED(lmul, vl), base, offsets, values, fl_padded(vl)))

#define fl_scatter_where(lmul, mask, base, offsets, values, vl) \
  __riscv_vsoxei32(__riscv_vmand(mask, FL_USED(lmul, vl), fl_padded(vl)), base, offsets, values, fl_padded(vl))
