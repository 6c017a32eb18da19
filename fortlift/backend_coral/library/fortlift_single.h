// The single-precision functions, included once for each form.
#include "fortlift_lanes.h"

// Highest power first.
PART REAL DEFINE(polynomial, REAL x, const float* terms, int count) {
  REAL sum = FMA(x, terms[0], ALL(terms[1]));
#pragma clang loop unroll(full)
  for (int i = 2; i < count; i++) sum = FMA(sum, x, ALL(terms[i]));
  return sum;
}

// Vector division and square root take 14 cycles for each register, so these two refine an estimate instead.
// They are within a shade over half an ulp, for a divisor between 2^-126 and 2^126 and a finite radicand.
PART REAL DEFINE(quotient, REAL n, REAL d) {
#if FL_LMUL > 2
  REAL y = __riscv_vfrec7(d, vl);
  y = FMA(FNMA(d, y, ALL(1.0f)), y, y);
  REAL q = MUL(n, y);
  return FNMA(FMS(d, q, n), y, q);
#else
  return DIV(n, d);
#endif
}

PART REAL DEFINE(root, REAL z) {
#if FL_LMUL > 2
  REAL y = __riscv_vfrsqrt7(ADD(z, 0x1p-126f), vl), root = MUL(z, y), half = MUL(y, 0.5f);
  REAL error = FNMA(root, half, ALL(0.5f));
  root = FMA(root, error, root);
  return FMA(FNMA(root, root, z), FMA(half, error, half), root);
#else
  return SQRT(z);
#endif
}

PART REAL DEFINE(times_sign, REAL a, REAL of) { return AS_REAL(XOR(BITS(a), AND(BITS(of), FL_SIGN))); }

#include "fortlift_exponential.h"
#include "fortlift_trigonometric.h"

static inline REAL DEFINE(trunc, REAL x) {
  return PICK(LT(ABS(x), 0x1p23f), COPYSIGN(TO_REAL(TO_WORD(x)), x), x);
}

static inline REAL DEFINE(floor, REAL x) {
  REAL whole = CALL(trunc, x);
  return PICK(GT(whole, x), SUB(whole, 1.0f), whole);
}

static inline REAL DEFINE(ceil, REAL x) {
  REAL whole = CALL(trunc, x);
  return PICK(LT(whole, x), ADD(whole, 1.0f), whole);
}

// Adding a full half would carry the float just below it up to 1.
static inline REAL DEFINE(round, REAL x) { return CALL(trunc, ADD(x, COPYSIGN(ALL(0x1.fffffep-2f), x))); }

static inline REAL DEFINE(hypot, REAL x, REAL y) {
  REAL larger = MAX(ABS(x), ABS(y));
  WORD exponent = AND(BITS(larger), 0x7e000000u);  // rounded down so that it and its negation are both in range
  REAL shrink = AS_REAL(ISUB_FROM(exponent, 0x7e800000u)), a = MUL(x, shrink), b = MUL(y, shrink);
  REAL length = MUL(SQRT(FMA(a, a, MUL(b, b))), AS_REAL(OR(exponent, 0x00800000u)));
  return PUT(EQ(larger, FL_INFINITY), FL_INFINITY, length);
}

// Long division, 22 bits of the quotient at a time. Every step is exact.
static inline REAL DEFINE(rem, REAL x, REAL y) {
  REAL d = ABS(y), left = ABS(x);
  left = PICK(BOTH(LT(left, FL_INFINITY), GT(d, 0.0f)), left, ALL(FL_NAN));
  // The exponent of d, plus 22, with that of a denormal counted as if it were normalized.
  WORD reach = PICK(LT(d, 1.0f), ISUB(SHR(BITS(MUL(d, 0x1p24f)), 23), 2), IADD(SHR(BITS(d), 23), 22));
  for (MASK more; ANY(more = GE(left, d));) {
    WORD gap = ISUB(IMAX(SHR(BITS(left), 23), reach), reach), half = SHR(gap, 1);
    REAL step = MUL(MUL(d, CALL(two_to, half)), CALL(two_to, ISUB(gap, half)));
    REAL rest = FNMA(TO_REAL(TO_WORD(DIV(left, step))), step, left);
    left = PICK(more, PICK(LT(rest, 0.0f), ADD(rest, step), rest), left);
  }
  return COPYSIGN(left, x);
}

// The same multiplications as gfortran's, and so the same result.
static inline REAL DEFINE(powi, REAL x, INT n) {
  MASK negative = NONZERO(SHR(BITS(n), 31));
  WORD rest = PICK(negative, ISUB_FROM(BITS(n), 0), BITS(n));
  REAL power = ALL(1.0f);
  for (; ANY(NONZERO(rest)); rest = SHR(rest, 1), x = MUL(x, x))
    power = PICK(NONZERO(AND(rest, 1)), MUL(power, x), power);
  return ANY(negative) ? PICK(negative, DIV(ALL(1.0f), power), power) : power;
}

#include "fortlift_lanes.h"
