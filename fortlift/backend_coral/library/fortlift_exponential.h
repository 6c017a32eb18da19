// Part of fortlift_single.h: exp and log, and what is made from them.

PART REAL DEFINE(two_to, WORD k) { return AS_REAL(SHL(IADD(k, 127), 23)); }

// Adding FL_ROUNDER rounds a float to an integer, and leaves that in the low bits. This gives k + FL_ROUNDER, with k
// the multiple of log 2 nearest to x, but at most 130: beyond that the remainder is large and the result overflows.
PART REAL DEFINE(exp_steps, REAL x) {
  return AS_REAL(IMIN(BITS(FMA(x, FL_LOG2_E, ALL(FL_ROUNDER))), FL_ROUNDER_BITS + 130));
}

PART REAL DEFINE(exp_remainder, REAL x, REAL steps) {
  REAL k = SUB(steps, FL_ROUNDER);
  return FNMA(k, FL_LN2_LOW, FNMA(k, FL_LN2_HIGH, x));
}

// p 2^(k + bias), in two factors so that the result may be denormal.
PART REAL DEFINE(exp_scale, REAL p, REAL steps, int bias) {
  WORD twice = IADD(BITS(steps), 254 + bias), half = SHR(twice, 1);
  return MUL(MUL(p, AS_REAL(SHL(half, 23))), AS_REAL(SHL(ISUB(twice, half), 23)));
}

static inline REAL DEFINE(exp, REAL x) {
  x = PUT(LT(x, -105.0f), -105.0f, x);
  REAL steps = CALL(exp_steps, x);
  return CALL(exp_scale, POLYNOMIAL(CALL(exp_remainder, x, steps), fl_exp_quick), steps, 0);
}

// exp(high + low) 2^bias within an ulp, for a tiny `low` and `high` of at least -105.
PART REAL DEFINE(exp_of_sum, REAL high, REAL low, int bias) {
  REAL steps = CALL(exp_steps, high), k = SUB(steps, FL_ROUNDER);
  REAL r = ADD(FNMA(k, FL_LN2_HIGH, high), FNMA(k, FL_LN2_LOW, low));
  return CALL(exp_scale, POLYNOMIAL(r, fl_exp_close), steps, bias);
}

// This holds only for |x| below 80.
PART REAL DEFINE(expm1, REAL x) {
  REAL steps = FMA(x, FL_LOG2_E, ALL(FL_ROUNDER)), r = CALL(exp_remainder, x, steps);
  REAL p = MUL(POLYNOMIAL(r, fl_expm1_terms), r), scale = CALL(two_to, BITS(steps));
  return FMS(p, scale, SUB_FROM(scale, 1.0f));
}

static inline REAL DEFINE(tanh, REAL x) {
  x = ADD(x, x);
  x = PUT(GT(x, 20.0f), 20.0f, x);
  REAL t = CALL(expm1, PUT(LT(x, -20.0f), -20.0f, x));
  return CALL(quotient, t, ADD(t, 2.0f));
}

// (exp(a) + sign exp(-a)) / 2
PART REAL DEFINE(half_exps, REAL a, float sign) {
  REAL half = CALL(exp_of_sum, a, ALL(0.0f), -1);
  return ADD(half, CALL(quotient, ALL(0.25f * sign), MIN(half, 0x1p100f)));
}

static inline REAL DEFINE(cosh, REAL x) { return CALL(half_exps, ABS(x), 1.0f); }

static inline REAL DEFINE(sinh, REAL x) {
  REAL a = ABS(x), z = MUL(x, x), near_zero = FMA(MUL(POLYNOMIAL(z, fl_sinh_terms), z), a, a);
  return COPYSIGN(PICK(LT(a, 1.0f), near_zero, CALL(half_exps, a, -1.0f)), x);
}

// erf(a) = -expm1(-a - a P(a)), which needs no second formula near zero.
static inline REAL DEFINE(erf, REAL x) {
  REAL a = ABS(x);
  a = PUT(GT(a, 4.0f), 4.0f, a);
  return COPYSIGN(CALL(expm1, FNMA(POLYNOMIAL(a, fl_erf_terms), a, MUL(a, -1.0f))), x);
}

// erfc(a) = exp(-a^2) (1 + P((a - 2)/(a + 2))) / (1 + 2a)
static inline REAL DEFINE(erfc, REAL x) {
  REAL a = ABS(x);
  a = PUT(GT(a, 10.2f), 10.2f, a);
  REAL p = POLYNOMIAL(CALL(quotient, SUB(a, 2.0f), ADD(a, 2.0f)), fl_erfc_terms);
  REAL twice = ADD(a, a), inverse = CALL(quotient, ALL(1.0f), ADD(twice, 1.0f)), ratio = FMA(p, inverse, inverse);
  ratio = FMA(ADD(SUB(FNMA(ratio, twice, ALL(1.0f)), ratio), p), inverse, ratio);
  REAL square = MUL(MUL(a, -1.0f), a), low = FNMA(a, a, MUL(square, -1.0f));
  REAL tail = MUL(CALL(exp_of_sum, square, low, 0), ratio);
  return PICK(LT(x, 0.0f), SUB_FROM(tail, 2.0f), tail);
}

// Splits x into 2^e (1 + f), with 1 + f between sqrt(1/2) and sqrt(2). Where log x is not finite, e is log x.
PART REAL DEFINE(log_split, REAL x, REAL* e) {
  WORD normalized = PICK(LT(x, 0x1p-126f), ISUB(BITS(MUL(x, 0x1p23f)), 23u << 23), BITS(x));
  WORD moved = ISUB(normalized, FL_ROOT_HALF_BITS);
  REAL exponent = PICK(LT(x, FL_INFINITY), TO_REAL(SAR(moved, 23)), x);
  *e = PUT(LT(x, 0.0f), FL_NAN, PUT(EQ(x, 0.0f), -FL_INFINITY, exponent));
  return SUB(AS_REAL(IADD(AND(moved, 0x7fffffu), FL_ROOT_HALF_BITS)), 1.0f);
}

PART REAL DEFINE(log_join, REAL f, REAL e) { return FMA(e, FL_LN2, FMA(MUL(POLYNOMIAL(f, fl_log_terms), f), f, f)); }

static inline REAL DEFINE(log, REAL x) {
  REAL e, f = CALL(log_split, x, &e);
  return CALL(log_join, f, e);
}

// The small parts are summed first, which makes the powers of ten come out exact.
static inline REAL DEFINE(log10, REAL x) {
  REAL e, f = CALL(log_split, x, &e), rest = MUL(MUL(POLYNOMIAL(f, fl_log_terms), f), f);
  return FMA(e, FL_LOG10_2_HIGH, FMA(f, FL_LOG10_E, FMA(rest, FL_LOG10_E, MUL(e, FL_LOG10_2_LOW))));
}

// log(1 + u) + extra log 2, for u from 0 to 2^126. An `extra` that is not finite decides the result.
PART REAL DEFINE(log1p, REAL u, REAL extra) {
  WORD e = SAR(ISUB(BITS(ADD(u, 1.0f)), FL_ROOT_HALF_BITS), 23);
  REAL shrink = CALL(two_to, ISUB_FROM(e, 0));
  return CALL(log_join, FMA(u, shrink, SUB(shrink, 1.0f)), ADD(TO_REAL(e), extra));
}

// For a large operand both asinh and acosh are log(2a), which is taken as log(1 + a/8) + 4 log 2.
PART REAL DEFINE(log1p_or_large, REAL u, REAL a, REAL extra) {
  MASK large = GT(a, 0x1p28f);
  REAL result = CALL(log1p, PICK(large, MUL(a, 0.125f), u), PUT(large, 4.0f, extra));
  return PUT(EQ(a, FL_INFINITY), FL_INFINITY, result);
}

static inline REAL DEFINE(asinh, REAL x) {
  REAL a = ABS(x), u = FMA(CALL(quotient, a, ADD(CALL(root, FMA(a, a, ALL(1.0f))), 1.0f)), a, a);
  return COPYSIGN(CALL(log1p_or_large, u, a, ALL(0.0f)), x);
}

static inline REAL DEFINE(acosh, REAL x) {
  REAL t = SUB(x, 1.0f), u = ADD(CALL(root, FMA(t, t, ADD(t, t))), t);
  return CALL(log1p_or_large, u, x, PUT(LT(x, 1.0f), FL_NAN, ALL(0.0f)));
}

static inline REAL DEFINE(atanh, REAL x) {
  REAL a = ABS(x), u = CALL(quotient, ADD(a, a), SUB_FROM(a, 1.0f));
  REAL twice = CALL(log1p, u, PUT(GT(a, 1.0f), FL_NAN, ALL(0.0f)));
  return COPYSIGN(PUT(EQ(a, 1.0f), FL_INFINITY, MUL(twice, 0.5f)), x);
}

// log a as the result plus *low, to about 32 bits: with s = 2f/(2 + f), log(1 + f) = s + s^3/12 + s^5/80 + ...
PART REAL DEFINE(long_log, REAL a, REAL* low) {
  REAL e, f = CALL(log_split, a, &e), inverse = CALL(quotient, ALL(1.0f), FMA(f, 0.5f, ALL(1.0f)));
  REAL s = MUL(f, inverse), s_low = MUL(FNMA(MUL(f, 0.5f), s, SUB(f, s)), inverse);
  REAL z = MUL(s, s), cube = MUL(z, s), cube_low = FMA(FMS(s, s, z), s, FMS(z, s, cube));
  REAL head = FMA(cube, 1.0f / 12, s), tail = FMA(cube, 1.0f / 12, SUB(s, head));
  tail = ADD(FMA(FMA(MUL(z, 3.0f), s_low, cube_low), 1.0f / 12, tail), s_low);
  tail = FMA(cube, FMA(POLYNOMIAL(z, fl_long_log_terms), z, ALL((float)(1.0 / 12 - 1.0f / 12))), tail);
  REAL sum = FMA(e, FL_LN2_HIGH, head);
  tail = FMA(e, FL_LN2_LOW, ADD(ADD(FMS(e, FL_LN2_HIGH, sum), head), tail));
  REAL high = ADD(sum, tail);
  *low = ADD(SUB(sum, high), tail);
  return PICK(EQ(high, high), high, e);
}

static inline REAL DEFINE(pow, REAL x, REAL y) {
  REAL log_low, log_high = CALL(long_log, ABS(x), &log_low), high = MUL(log_high, y);
  REAL low = PUT(GT(ABS(high), 105.0f), 0.0f, FMA(log_low, y, FMS(log_high, y, high)));
  REAL power = CALL(exp_of_sum, PUT(LT(high, -105.0f), -105.0f, high), low, 0);
  REAL size = MIN(ABS(y), 0x1p24f);  // from there on, all are even
  power = PUT(BOTH(EQ(x, -1.0f), GT(ABS(y), 0x1p24f)), 1.0f, power);
  MASK whole = EQ(TO_REAL(TO_WORD(size)), size);
  REAL of_fraction = PUT(BOTH(LT(x, 0.0f), GT(x, -FL_INFINITY)), FL_NAN, power);
  power = PICK(whole, AS_REAL(OR(BITS(power), AND(SHL(TO_WORD(size), 31), BITS(x)))), of_fraction);
  return PUT(EITHER(EQ(x, 1.0f), EQ(y, 0.0f)), 1.0f, power);
}
