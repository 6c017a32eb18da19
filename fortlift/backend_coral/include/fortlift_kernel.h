// What generated kernels need besides the maths functions: integer operations that never trap, the ends of
// reductions, and copies.
#pragma once

#include <riscv_vector.h>
#include <stdbool.h>

#include "fortlift_coral_chip.h"
#include "fortlift_indexed.h"

// A kernel stays a function of its own, so that the map of memory shows its size.
#define FL_KERNEL static __attribute__((noinline))

static inline int fl_least(int a, int b) { return a < b ? a : b; }
static inline void* fl_at(int8_t* memory, int offset) { return memory + offset; }

#define FL_INTEGERS(bits, T, U)                                                         \
  static inline T fl_min##bits(T a, T b) { return a < b ? a : b; }                      \
  static inline T fl_max##bits(T a, T b) { return a < b ? b : a; }                      \
  static inline T fl_abs##bits(T a) { return a < 0 ? -a : a; }                          \
  static inline T fl_div##bits(T a, T b) { return b == 0 ? -1 : b == -1 ? -a : a / b; } \
  static inline T fl_rem##bits(T a, T b) { return b == 0 ? a : b == -1 ? 0 : a % b; }   \
  static inline T fl_shl##bits(T a, T count) { return (U)a << (count & (bits - 1)); }   \
  static inline T fl_shr##bits(T a, T count) { return (U)a >> (count & (bits - 1)); }   \
  static inline T fl_sar##bits(T a, T count) { return a >> (count & (bits - 1)); }      \
  static inline T fl_powi##bits(T base, int32_t n) {                                    \
    T power = n >= 0 || base == 1 || base == -1;                                        \
    for (uint32_t rest = fl_abs32(n); rest; rest >>= 1, base *= base)                   \
      if (rest & 1) power *= base;                                                      \
    return power;                                                                       \
  }
FL_INTEGERS(32, int32_t, uint32_t)
FL_INTEGERS(64, int64_t, uint64_t)

#define FL_VECTORS(m, V, MASK, b)                                                                            \
  static inline MASK fl_mask_##m(bool all, size_t vl) {                                                      \
    return all ? __riscv_vmset_m_##b(vl) : __riscv_vmclr_m_##b(vl);                                          \
  }                                                                                                          \
  static inline V fl_abs32_##m(V a, size_t vl) { return __riscv_vmax(a, __riscv_vneg(a, vl), vl); }          \
  static inline V fl_powi32_##m(V base, V n, size_t vl) {                                                    \
    MASK is_whole = __riscv_vmor(__riscv_vmsge(n, 0, vl), __riscv_vmseq(fl_abs32_##m(base, vl), 1, vl), vl); \
    V power = __riscv_vmerge(__riscv_vmv_v_x_i32##m(0, vl), 1, is_whole, vl);                                \
    for (vuint32##m##_t rest = __riscv_vreinterpret_u32##m(fl_abs32_##m(n, vl));                             \
         __riscv_vcpop(__riscv_vmsne(rest, 0, vl), vl); rest = __riscv_vsrl(rest, 1, vl)) {                  \
      power = __riscv_vmul_mu(__riscv_vmsne(__riscv_vand(rest, 1, vl), 0, vl), power, power, base, vl);      \
      base = __riscv_vmul(base, base, vl);                                                                   \
    }                                                                                                        \
    return power;                                                                                            \
  }
FL_VECTORS(m1, vint32m1_t, vbool32_t, b32)
FL_VECTORS(m2, vint32m2_t, vbool16_t, b16)
FL_VECTORS(m4, vint32m4_t, vbool8_t, b8)
FL_VECTORS(m8, vint32m8_t, vbool4_t, b4)

// A reduction instruction takes three cycles for each lane, so a group is folded in half instead.
#define FL_HALVE(name, op, T, kind, t, whole, half, lanes)                                                    \
  static inline T fl_fold_##name##_##t##whole(v##kind##32##whole##_t v) {                                     \
    return fl_fold_##name##_##t##half(op(__riscv_vget_##t##half(v, 0), __riscv_vget_##t##half(v, 1), lanes)); \
  }
#define FL_FOLD(name, op, T, kind, t, first)                    \
  static inline T fl_fold_##name##_##t##m1(v##kind##32m1_t v) { \
    v = op(v, __riscv_vslidedown(v, 2, 2), 2);                  \
    return first(op(v, __riscv_vslidedown(v, 1, 1), 1));        \
  }                                                             \
  FL_HALVE(name, op, T, kind, t, m2, m1, 4)                     \
  FL_HALVE(name, op, T, kind, t, m4, m2, 8)                     \
  FL_HALVE(name, op, T, kind, t, m8, m4, 16)
FL_FOLD(add, __riscv_vadd, int32_t, int, i32, __riscv_vmv_x)
FL_FOLD(mul, __riscv_vmul, int32_t, int, i32, __riscv_vmv_x)
FL_FOLD(min, __riscv_vmin, int32_t, int, i32, __riscv_vmv_x)
FL_FOLD(max, __riscv_vmax, int32_t, int, i32, __riscv_vmv_x)
FL_FOLD(and, __riscv_vand, int32_t, int, i32, __riscv_vmv_x)
FL_FOLD(or, __riscv_vor, int32_t, int, i32, __riscv_vmv_x)
FL_FOLD(xor, __riscv_vxor, int32_t, int, i32, __riscv_vmv_x)
#if __riscv_v_elen_fp >= 32
FL_FOLD(add, __riscv_vfadd, float, float, f32, __riscv_vfmv_f)
FL_FOLD(mul, __riscv_vfmul, float, float, f32, __riscv_vfmv_f)
FL_FOLD(min, __riscv_vfmin, float, float, f32, __riscv_vfmv_f)
FL_FOLD(max, __riscv_vfmax, float, float, f32, __riscv_vfmv_f)
#endif

// Pitches and lengths are in bytes.
static __attribute__((noinline, unused)) void fl_copy_rows(void *to, int to_pitch, const void *from, int from_pitch,
                                                           int rows, int bytes) {
  for (; rows--; to = (int8_t *)to + to_pitch, from = (const int8_t *)from + from_pitch) {
    for (int done = 0; done < bytes; done += 128) {
      const size_t vl = fl_least(bytes - done, 128);
      __riscv_vse8((int8_t *)to + done, __riscv_vle8_v_i8m8((const int8_t *)from + done, vl), vl);
    }
  }
}
