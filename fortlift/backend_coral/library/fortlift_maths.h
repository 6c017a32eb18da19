// Maths for Coral's kernels: within 4 ulp, with IEEE special cases and denormals. Each function has these forms:
//
//   vfloat32m4_t fl_exp_m4(vfloat32m4_t x, size_t vl)    also _m1, _m2 and _m8; only where the core has Zve32f
//   float fl_expf(float x)
//   double fl_exp(double x)                               in software
//
// Of one operand:  exp log log10 sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh erf erfc
//                  floor ceil trunc round, and for double sqrt
// Of two:          pow atan2 hypot rem, and powi, whose exponent is int32_t or vint32m4_t
//
// A vector function is a chain of dependent instructions, which take nearly as long at LMUL 1 as at LMUL 8. So use 8
// where the caller keeps no vectors across the call, and otherwise 4. pow, powi and erfc gain nothing from 8.
//
// All are static, so a program holds only those that it uses. Compile with -ffp-contract=off.
#pragma once

#include <stddef.h>
#include <stdint.h>

// Each LMUL takes clang a while to read, so a source may first define this to name only those that it needs.
#ifndef FL_LMULS
#define FL_LMULS (1 | 2 | 4 | 8)
#endif

#include "fortlift_coefficients.h"
#include "fortlift_double.h"

#define FL_LMUL 0
#include "fortlift_single.h"
#undef FL_LMUL

#if __riscv_v_elen_fp >= 32
#include <riscv_vector.h>

#include "fortlift_indexed.h"

#if FL_LMULS & 1
#define FL_LMUL 1
#define FL_MASK_RATIO 32
#include "fortlift_single.h"
#undef FL_LMUL
#undef FL_MASK_RATIO
#endif

#if FL_LMULS & 2
#define FL_LMUL 2
#define FL_MASK_RATIO 16
#include "fortlift_single.h"
#undef FL_LMUL
#undef FL_MASK_RATIO
#endif

#if FL_LMULS & 4
#define FL_LMUL 4
#define FL_MASK_RATIO 8
#include "fortlift_single.h"
#undef FL_LMUL
#undef FL_MASK_RATIO
#endif

#if FL_LMULS & 8
#define FL_LMUL 8
#define FL_MASK_RATIO 4
#include "fortlift_single.h"
#undef FL_LMUL
#undef FL_MASK_RATIO
#endif
#endif
