// The vocabulary of fortlift_single.h: on one float if FL_LMUL is 0, and otherwise on a vector of vl floats.
// Included a second time, this file takes its names away again.
//
// The second operand of most may be a constant; `c` must be one. FMS is a b - sum, and FNMA is sum - a b.
// MIN and MAX drop a NaN.
#ifndef FL_JOIN
#define FL_PASTE(a, b, c) a##b##c
#define FL_JOIN(a, b, c) FL_PASTE(a, b, c)
#define PART static inline __attribute__((always_inline))
#define POLYNOMIAL(x, terms) CALL(polynomial, x, terms, sizeof terms / sizeof *terms)

#if FL_LMUL
#define REAL FL_JOIN(vfloat32m, FL_LMUL, _t)
#define INT FL_JOIN(vint32m, FL_LMUL, _t)
#define WORD FL_JOIN(vuint32m, FL_LMUL, _t)
#define MASK FL_JOIN(vbool, FL_MASK_RATIO, _t)
#define NAME(name) FL_JOIN(fl_##name, _m, FL_LMUL)
#define DEFINE(name, ...) NAME(name)(__VA_ARGS__, size_t vl)
#define CALL(name, ...) NAME(name)(__VA_ARGS__, vl)
#define ALL(c) FL_JOIN(__riscv_vfmv_v_f_f32m, FL_LMUL, )(c, vl)
#define ALL_WORDS(c) FL_JOIN(__riscv_vmv_v_x_u32m, FL_LMUL, )(c, vl)
#define ADD(a, b) __riscv_vfadd(a, b, vl)
#define SUB(a, b) __riscv_vfsub(a, b, vl)
#define SUB_FROM(a, c) __riscv_vfrsub(a, c, vl)
#define MUL(a, b) __riscv_vfmul(a, b, vl)
#define DIV(a, b) __riscv_vfdiv(a, b, vl)
#define SQRT(a) __riscv_vfsqrt(a, vl)
#define FMA(a, b, sum) __riscv_vfmacc(sum, b, a, vl)
#define FMS(a, b, sum) __riscv_vfmsac(sum, b, a, vl)
#define FNMA(a, b, sum) __riscv_vfnmsac(sum, b, a, vl)
#define MIN(a, b) __riscv_vfmin(a, b, vl)
#define MAX(a, b) __riscv_vfmax(a, b, vl)
#define ABS(a) __riscv_vfabs(a, vl)
#define COPYSIGN(a, b) __riscv_vfsgnj(a, b, vl)
#define LT(a, b) __riscv_vmflt(a, b, vl)
#define GT(a, b) __riscv_vmfgt(a, b, vl)
#define GE(a, b) __riscv_vmfge(a, b, vl)
#define EQ(a, b) __riscv_vmfeq(a, b, vl)
#define NE(a, b) __riscv_vmfne(a, b, vl)
#define BOTH(m, n) __riscv_vmand(m, n, vl)
#define EITHER(m, n) __riscv_vmor(m, n, vl)
#define ANY(m) __riscv_vcpop(m, vl)
#define PICK(m, yes, no) __riscv_vmerge(no, yes, m, vl)
#define PUT(m, c, no) __riscv_vfmerge(no, c, m, vl)
#define BITS(a) FL_JOIN(__riscv_vreinterpret_u32m, FL_LMUL, )(a)
#define AS_INT(a) FL_JOIN(__riscv_vreinterpret_i32m, FL_LMUL, )(a)
#define AS_REAL(a) FL_JOIN(__riscv_vreinterpret_f32m, FL_LMUL, )(a)
#define TO_REAL(i) __riscv_vfcvt_f(AS_INT(i), vl)
#define TO_WORD(a) BITS(__riscv_vfcvt_rtz_x(a, vl))
#define IADD(i, j) __riscv_vadd(i, j, vl)
#define ISUB(i, j) __riscv_vsub(i, j, vl)
#define ISUB_FROM(i, c) __riscv_vrsub(i, c, vl)
#define IMUL(i, j) __riscv_vmul(i, j, vl)
#define IMUL_HIGH(i, j) __riscv_vmulhu(i, j, vl)
#define IMIN(i, c) __riscv_vminu(i, c, vl)
#define IMAX(i, c) __riscv_vmaxu(i, c, vl)
#define AND(i, j) __riscv_vand(i, j, vl)
#define OR(i, j) __riscv_vor(i, j, vl)
#define XOR(i, j) __riscv_vxor(i, j, vl)
#define SHL(i, j) __riscv_vsll(i, j, vl)
#define SHR(i, j) __riscv_vsrl(i, j, vl)
#define SAR(i, j) BITS(__riscv_vsra(AS_INT(i), j, vl))
#define BELOW(i, j) __riscv_vmsltu(i, j, vl)
#define NONZERO(i) __riscv_vmsne(i, 0, vl)
#define FETCH(table, offset) fl_gather_padded(FL_LMUL, table, offset, vl)
#else
#define REAL float
#define INT int32_t
#define WORD uint32_t
#define MASK int
#define NAME(name) fl_##name##f
#define DEFINE(name, ...) NAME(name)(__VA_ARGS__)
#define CALL(name, ...) NAME(name)(__VA_ARGS__)
#define ALL(c) ((float)(c))
#define ALL_WORDS(c) ((uint32_t)(c))
#define ADD(a, b) ((a) + (b))
#define SUB(a, b) ((a) - (b))
#define SUB_FROM(a, c) ((c) - (a))
#define MUL(a, b) ((a) * (b))
#define DIV(a, b) ((a) / (b))
#define SQRT(a) __builtin_sqrtf(a)
#define FMA(a, b, sum) __builtin_fmaf(a, b, sum)
#define FMS(a, b, sum) __builtin_fmaf(a, b, -(sum))
#define FNMA(a, b, sum) __builtin_fmaf(-(a), b, sum)
#define MIN(a, b) __builtin_fminf(a, b)
#define MAX(a, b) __builtin_fmaxf(a, b)
#define ABS(a) __builtin_fabsf(a)
#define COPYSIGN(a, b) __builtin_copysignf(a, b)
#define LT(a, b) ((a) < (b))
#define GT(a, b) ((a) > (b))
#define GE(a, b) ((a) >= (b))
#define EQ(a, b) ((a) == (b))
#define NE(a, b) ((a) != (b))
#define BOTH(m, n) ((m) & (n))
#define EITHER(m, n) ((m) | (n))
#define ANY(m) (m)
#define PICK(m, yes, no) ((m) ? (yes) : (no))
#define PUT(m, c, no) ((m) ? (c) : (no))
#define BITS(a) __builtin_bit_cast(uint32_t, a)
#define AS_INT(a) __builtin_bit_cast(int32_t, a)
#define AS_REAL(a) __builtin_bit_cast(float, a)
#define TO_REAL(i) ((float)(int32_t)(i))
#define TO_WORD(a) fl_to_word(a)
#define IADD(i, j) ((i) + (j))
#define ISUB(i, j) ((i) - (j))
#define ISUB_FROM(i, c) ((c) - (i))
#define IMUL(i, j) ((i) * (j))
#define IMUL_HIGH(i, j) ((uint32_t)((uint64_t)(i) * (j) >> 32))
#define IMIN(i, c) __builtin_elementwise_min(i, (uint32_t)(c))
#define IMAX(i, c) __builtin_elementwise_max(i, (uint32_t)(c))
#define AND(i, j) ((i) & (j))
#define OR(i, j) ((i) | (j))
#define XOR(i, j) ((i) ^ (j))
#define SHL(i, j) ((i) << (j))
#define SHR(i, j) ((i) >> (j))
#define SAR(i, j) ((uint32_t)((int32_t)(i) >> (j)))
#define BELOW(i, j) ((i) < (j))
#define NONZERO(i) ((i) != 0)
#define FETCH(table, offset) ((table)[(offset) / 4])

// Unlike a cast, this is defined for every operand.
PART uint32_t fl_to_word(float a) {
  uint32_t word;
  __asm__("fcvt.w.s %0, %1, rtz" : "=r"(word) : "f"(a));
  return word;
}
#endif

#else
#undef REAL
#undef INT
#undef WORD
#undef MASK
#undef NAME
#undef DEFINE
#undef CALL
#undef ALL
#undef ALL_WORDS
#undef ADD
#undef SUB
#undef SUB_FROM
#undef MUL
#undef DIV
#undef SQRT
#undef FMA
#undef FMS
#undef FNMA
#undef MIN
#undef MAX
#undef ABS
#undef COPYSIGN
#undef LT
#undef GT
#undef GE
#undef EQ
#undef NE
#undef BOTH
#undef EITHER
#undef ANY
#undef PICK
#undef PUT
#undef BITS
#undef AS_INT
#undef AS_REAL
#undef TO_REAL
#undef TO_WORD
#undef IADD
#undef ISUB
#undef ISUB_FROM
#undef IMUL
#undef IMUL_HIGH
#undef IMIN
#undef IMAX
#undef AND
#undef OR
#undef XOR
#undef SHL
#undef SHR
#undef SAR
#undef BELOW
#undef NONZERO
#undef FETCH
#undef FL_JOIN
#undef FL_PASTE
#undef PART
#undef POLYNOMIAL
#endif
