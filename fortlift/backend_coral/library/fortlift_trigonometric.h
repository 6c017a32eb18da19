// Part of fortlift_single.h: the trigonometric functions and their inverses.

// 32 bits of a table, from this bit on.
PART WORD DEFINE(bits_at, const uint32_t* table, WORD position) {
  WORD offset = SHL(SHR(position, 5), 2), shift = AND(position, 31);
  return OR(SHL(FETCH(table, offset), shift), SHR(SHR(FETCH(table + 1, offset), 1), XOR(shift, 31)));
}

// Reduces an operand of any size: multiplies it by the 96 bits of 1/pi that matter at its exponent.
PART REAL DEFINE(reduce_large, REAL a, int parts, int halfway, WORD* odd) {
  WORD position = ISUB(IMAX(SHR(BITS(a), 23), 120), 120 - parts), m = OR(AND(BITS(a), 0x7fffffu), 0x800000u);
  WORD middle = CALL(bits_at, fl_inverse_pi + 1, position), product = IMUL(m, middle);
  WORD low = IADD(product, IMUL_HIGH(m, CALL(bits_at, fl_inverse_pi + 2, position)));
  WORD high = IADD(IMUL(m, CALL(bits_at, fl_inverse_pi, position)), IMUL_HIGH(m, middle));
  // The count of periods modulo 2 is now `high` in units of 2^-31, plus `low`, which is taken as signed.
  high = IADD(IADD(PICK(BELOW(low, product), IADD(high, 1), high), SHR(low, 31)), (uint32_t)halfway << 30);
  *odd = AND(IADD(high, 1u << 30), FL_SIGN);
  high = SAR(SHL(high, 1), 1);
  REAL head = TO_REAL(high), rest = FMA(TO_REAL(low), 0x1p-32f, TO_REAL(ISUB(high, TO_WORD(head))));
  const float unit = 0x1p-31f / parts;
  return FMA(head, FL_PI * unit, FMA(head, FL_PI_LOW * unit, MUL(rest, FL_PI * unit)));
}

// Takes whole periods of pi/parts from a, or if `halfway` from a + pi/2. The sign bit of *odd says if an odd number.
PART REAL DEFINE(reduce, REAL a, int parts, int halfway, WORD* odd) {
  const float periods = parts / FL_PI;
  REAL steps = halfway ? ADD(FMA(a, periods, ALL(0.5f)), FL_ROUNDER) : FMA(a, periods, ALL(FL_ROUNDER));
  REAL k = halfway ? SUB(SUB(steps, FL_ROUNDER), 0.5f) : SUB(steps, FL_ROUNDER);
  REAL r = FNMA(k, FL_PI_LOWER / parts, FNMA(k, FL_PI_LOW / parts, FNMA(k, FL_PI / parts, a)));
  *odd = SHL(BITS(steps), 31);
  MASK large = BOTH(GT(a, 0x1p15f), LT(a, FL_INFINITY));
  if (__builtin_expect(ANY(large), 0)) {
    WORD large_odd;
    r = PICK(large, CALL(reduce_large, a, parts, halfway, &large_odd), r);
    *odd = PICK(large, large_odd, *odd);
  }
  return r;
}

// r + r^3 P(r^2)
PART REAL DEFINE(odd_series, REAL r, const float* terms, int count) {
  REAL z = MUL(r, r);
  return FMA(CALL(polynomial, z, terms, count), MUL(z, r), r);
}
#define ODD_SERIES(r, terms) CALL(odd_series, r, terms, sizeof terms / sizeof *terms)

PART REAL DEFINE(sine, REAL a, int halfway) {
  WORD odd;
  REAL r = CALL(reduce, a, 1, halfway, &odd), sine = ODD_SERIES(r, fl_sin_terms);
  return AS_REAL(XOR(BITS(sine), odd));
}

static inline REAL DEFINE(sin, REAL x) { return CALL(times_sign, CALL(sine, ABS(x), 0), x); }
static inline REAL DEFINE(cos, REAL x) { return CALL(sine, ABS(x), 1); }

static inline REAL DEFINE(tan, REAL x) {
  WORD odd;
  REAL r = CALL(reduce, ABS(x), 2, 0, &odd), t = ODD_SERIES(r, fl_tan_terms);
  return CALL(times_sign, PICK(NONZERO(odd), CALL(quotient, ALL(-1.0f), t), t), x);
}

// asin(a) up to a half, and beyond that acos(a)/2, which is asin(sqrt((1 - a)/2)).
PART REAL DEFINE(half_asin, REAL a, MASK far) {
  REAL z = PICK(far, FNMA(a, 0.5f, ALL(0.5f)), MUL(a, a)), r = PICK(far, CALL(root, z), a);
  return FMA(POLYNOMIAL(z, fl_asin_terms), MUL(z, r), r);
}

static inline REAL DEFINE(asin, REAL x) {
  MASK far = GT(ABS(x), 0.5f);
  REAL angle = CALL(half_asin, ABS(x), far);
  return COPYSIGN(PICK(far, FNMA(angle, 2.0f, ALL(FL_PI / 2)), angle), x);
}

static inline REAL DEFINE(acos, REAL x) {
  MASK far = GT(ABS(x), 0.5f);
  REAL angle = COPYSIGN(CALL(half_asin, ABS(x), far), x);
  return PICK(far, FMA(angle, 2.0f, PUT(LT(x, 0.0f), FL_PI, ALL(0.0f))), SUB_FROM(angle, FL_PI / 2));
}

static inline REAL DEFINE(atan, REAL x) {
  REAL a = ABS(x);
  MASK steep = GT(a, 1.0f);
  REAL angle = ODD_SERIES(PICK(steep, CALL(quotient, ALL(1.0f), MIN(a, 0x1p40f)), a), fl_atan_terms);
  return COPYSIGN(PICK(steep, SUB_FROM(angle, FL_PI / 2), angle), x);
}

static inline REAL DEFINE(atan2, REAL y, REAL x) {
  REAL a = ABS(y), b = ABS(x);
  MASK steep = GT(a, b);
  REAL slope = PICK(EQ(a, b), PUT(GT(a, 0.0f), 1.0f, a), DIV(PICK(steep, b, a), PICK(steep, a, b)));
  REAL angle = ODD_SERIES(slope, fl_atan_terms);
  angle = PICK(steep, SUB_FROM(angle, FL_PI / 2), angle);
  return COPYSIGN(PICK(NONZERO(SHR(BITS(x), 31)), SUB_FROM(angle, FL_PI), angle), y);
}

#undef ODD_SERIES
