// The double-precision functions. Every operation on a double is a call into the compiler's run-time library, whose
// add, multiply and divide take over 3 KiB of ITCM, so these are written for size.
#pragma once

#define FL_SHARED static __attribute__((noinline, minsize, unused))
#define FL_SERIES(x, terms) fl_series(x, terms, sizeof terms / sizeof *terms)

static inline uint64_t fl_bits(double x) { return __builtin_bit_cast(uint64_t, x); }
static inline double fl_real(uint64_t bits) { return __builtin_bit_cast(double, bits); }
static inline double fl_abs(double x) { return __builtin_fabs(x); }
static inline int fl_exponent(double x) { return (int)(fl_bits(x) >> 52 & 0x7ff) - 1023; }
static inline int fl_is_negative(double x) { return fl_bits(x) >> 63; }
static inline double fl_two_to(int k) { return fl_real((uint64_t)(k + 1023) << 52); }
// |x| > limit, without a call. True of a NaN.
static inline int fl_exceeds(double x, double limit) { return fl_bits(fl_abs(x)) > fl_bits(limit); }
static inline int fl_is_nan(double x) { return fl_exceeds(x, FL_INFINITY); }

static inline double fl_sqrt(double x) { return __builtin_sqrt(x); }
static inline double fl_floor(double x) { return __builtin_floor(x); }
static inline double fl_ceil(double x) { return __builtin_ceil(x); }
static inline double fl_trunc(double x) { return __builtin_trunc(x); }
static inline double fl_round(double x) { return __builtin_round(x); }
static inline double fl_rem(double x, double y) { return __builtin_fmod(x, y); }

FL_SHARED double fl_series(double x, const double* terms, int count) {
  double sum = *terms;
  while (--count) sum = sum * x + *++terms;
  return sum;
}

// The same multiplications as gfortran's, and so the same result.
FL_SHARED double fl_powi(double x, int32_t n) {
  double power = 1;
  for (uint32_t rest = n < 0 ? -(uint32_t)n : (uint32_t)n; rest; rest >>= 1, x *= x)
    if (rest & 1) power *= x;
  return n < 0 ? 1 / power : power;
}

// What rounding took from the product of a and b. Their halves multiply exactly, or nearly.
FL_SHARED double fl_product_error(double a, double b, double product) {
  double a_high = fl_real(fl_bits(a) >> 27 << 27), b_high = fl_real(fl_bits(b) >> 27 << 27);
  return (a_high * b_high - product) + (a - a_high) * b_high + a * (b - b_high);
}

// The p for which exp(high + low) = 2^k (1 + p).
FL_SHARED double fl_exp_split(double high, double low, int* k) {
  *k = (int)(high * FL_LOG2_E_DOUBLE + __builtin_copysign(0.5, high));
  double r = (high - *k * FL_LN2_HIGH_DOUBLE) + (low - *k * FL_LN2_LOW_DOUBLE);
  return r + r * r * FL_SERIES(r, fl_exp_double);
}

// exp(high + low) 2^bias
FL_SHARED double fl_exp_of_sum(double high, double low, int bias) {
  if (fl_exceeds(high, 750)) return fl_is_nan(high) ? high : fl_is_negative(high) ? 0 : FL_INFINITY;
  int k;
  double p = fl_exp_split(high, low, &k);
  return (1 + p) * fl_two_to(k / 2 + bias) * fl_two_to(k - k / 2);
}

FL_SHARED double fl_expm1(double x) {
  int k;
  double p = fl_exp_split(x, 0, &k);
  return p * fl_two_to(k) + (fl_two_to(k) - 1);
}

static inline double fl_exp(double x) { return fl_exp_of_sum(x, 0, 0); }

FL_SHARED double fl_cosh(double x) {
  double half = fl_exp_of_sum(fl_abs(x), 0, -1);
  return half + 0.25 / half;
}

FL_SHARED double fl_sinh(double x) {
  if (fl_exceeds(x, 40)) return __builtin_copysign(fl_exp_of_sum(fl_abs(x), 0, -1), x);
  double t = fl_expm1(fl_abs(x));
  return __builtin_copysign((t + t / (t + 1)) * 0.5, x);
}

FL_SHARED double fl_tanh(double x) {
  if (fl_exceeds(x, 20)) return fl_is_nan(x) ? x : __builtin_copysign(1, x);
  double t = fl_expm1(2 * fl_abs(x));
  return __builtin_copysign(t / (t + 2), x);
}

// erfc(a) = exp(-a^2) (1 + P((a - 3)/(a + 3))) / (1 + 2a)
FL_SHARED double fl_erfc(double x) {
  double a = fl_abs(x), square = a * a, tail = fl_exp_of_sum(-square, -fl_product_error(a, a, square), 0);
  if (!fl_exceeds(a, 28)) tail = (tail + tail * FL_SERIES(2 * a / (a + 3) - 1, fl_erfc_double)) / (1 + 2 * a);
  return fl_is_negative(x) ? 2 - tail : tail;
}

FL_SHARED double fl_erf(double x) {
  return __builtin_copysign(fl_exceeds(x, 1) ? 1 - fl_erfc(fl_abs(x)) : x + x * FL_SERIES(x * x, fl_erf_double), x);
}

// Splits x into 2^e (1 + f), with 1 + f between sqrt(1/2) and sqrt(2). Where log x is not finite, e is log x.
FL_SHARED double fl_log_split(double x, double* e) {
  if (fl_bits(x) - 1 >= fl_bits(FL_INFINITY) - 1) {
    *e = !fl_exceeds(x, 0) ? -FL_INFINITY : fl_is_negative(x) ? FL_NAN : x;
    return 0;
  }
  const uint64_t root_half = (uint64_t)0x3fe6a09e << 32;
  int tiny = fl_exponent(x) < -1022 ? 54 : 0;
  uint64_t moved = fl_bits(x * fl_two_to(tiny)) - root_half;
  *e = (int)((int64_t)moved >> 52) - tiny;
  return fl_real((moved << 12 >> 12) + root_half) - 1;
}

// log(1 + f) - f. With s = 2f/(2 + f), log(1 + f) = s + s^3/12 + s^5/80 + ..., and s = f - s f/2.
FL_SHARED double fl_log_rest(double f) {
  double s = f / (1 + 0.5 * f), z = s * s;
  return s * (z * (1.0 / 12 + z * FL_SERIES(z, fl_log_double)) - 0.5 * f);
}

FL_SHARED double fl_log(double x) {
  double e, f = fl_log_split(x, &e);
  return e * FL_LN2_HIGH_DOUBLE + (f + (fl_log_rest(f) + e * FL_LN2_LOW_DOUBLE));
}

FL_SHARED double fl_log10(double x) {
  double e, f = fl_log_split(x, &e);
  return e * FL_LOG10_2_HIGH_DOUBLE + ((f + fl_log_rest(f)) * FL_LOG10_E_DOUBLE + e * FL_LOG10_2_LOW_DOUBLE);
}

FL_SHARED double fl_log1p(double u) {
  double sum = 1 + u;
  return fl_log(sum) + (fl_exceeds(u, 0x1p53) ? 0 : (u - (sum - 1)) / sum);
}

FL_SHARED double fl_asinh(double x) {
  double a = fl_abs(x);
  if (fl_exceeds(a, 0x1p28)) return __builtin_copysign(fl_log(a) + FL_LN2_DOUBLE, x);
  return __builtin_copysign(fl_log1p(a + a * a / (1 + fl_sqrt(1 + a * a))), x);
}

FL_SHARED double fl_acosh(double x) {
  if (fl_is_negative(x)) return FL_NAN;
  double t = x - 1;
  return fl_exceeds(x, 0x1p28) ? fl_log(x) + FL_LN2_DOUBLE : fl_log1p(t + fl_sqrt(t * t + 2 * t));
}

FL_SHARED double fl_atanh(double x) {
  double a = fl_abs(x);
  return fl_exceeds(a, 1) ? FL_NAN : __builtin_copysign(0.5 * fl_log1p(2 * a / (1 - a)), x);
}

// Adds a term to sum[0], and to sum[1] what rounding takes. The term is the smaller, unless the sum is 0.
FL_SHARED void fl_accumulate(double* sum, double term) {
  double old = sum[0];
  sum[0] += term;
  sum[1] += old - sum[0] + term;
}

FL_SHARED double fl_pow(double x, double y) {
  if (fl_bits(x) == fl_bits(1) || !fl_exceeds(y, 0)) return 1;
  // The bits of y from the units down: the first says whether it is odd, and the rest whether it has a fraction.
  int exponent = fl_exponent(y);
  uint64_t units = exponent < 0 ? 1 : exponent > 52 ? 0 : (fl_bits(y) | (uint64_t)1 << 52) << (11 + exponent);
  if (units << 1 && fl_is_negative(x) && fl_exceeds(x, 0) && fl_exponent(x) < 1024) return FL_NAN;
  if (fl_bits(x) == fl_bits(-1) && !units && !fl_is_nan(y)) return 1;

  double e, f = fl_log_split(fl_abs(x), &e), half = 0.5 * f, s = f / (1 + half), z = s * s, cube = z * s;
  double product = s * half, s_low = (f - s - product - fl_product_error(s, half, product)) / (1 + half);
  double term = cube / 12, cube_low = fl_product_error(z, s, cube) + fl_product_error(s, s, z) * s;
  double log[2] = {e * FL_LN2_HIGH_DOUBLE, s_low * (1 + 0.25 * z) + (cube - 8 * term - 4 * term + cube_low) / 12};
  fl_accumulate(log, s);
  fl_accumulate(log, term);
  fl_accumulate(log, cube * z * FL_SERIES(z, fl_log_double) + e * FL_LN2_LOW_DOUBLE);
  double high = (fl_is_nan(log[0]) ? e : log[0]) * y;
  double power = fl_exp_of_sum(high, fl_product_error(log[0], y, high) + log[1] * y, 0);
  return fl_is_negative(x) && units == (uint64_t)1 << 63 ? -power : power;
}

FL_SHARED double fl_hypot(double x, double y) {
  if (fl_bits(fl_abs(x)) == fl_bits(FL_INFINITY) || fl_bits(fl_abs(y)) == fl_bits(FL_INFINITY)) return FL_INFINITY;
  int k = fl_exponent(fl_exceeds(x, fl_abs(y)) ? x : y) * 3 / 4;
  x *= fl_two_to(-k), y *= fl_two_to(-k);
  return fl_sqrt(x * x + y * y) * fl_two_to(k);
}

// Takes whole quarter turns from |x|, multiplying it by the 192 bits of 1/pi that matter at its exponent.
FL_SHARED double fl_reduce(double x, uint32_t* quarters) {
  *quarters = 0;
  if (!fl_exceeds(x, 0.785)) return fl_abs(x);
  if (fl_exponent(x) > 1023) return FL_NAN;
  const uint32_t m[2] = {(uint32_t)fl_bits(x), ((uint32_t)(fl_bits(x) >> 32) & 0xfffff) | 0x100000};
  uint32_t position = fl_exponent(x) + 11, product[6] = {0};  // lowest word first, of the turns modulo 1
  for (int j = 0; j < 2; j++) {
    uint64_t carry = 0;
    for (int i = j; i < 6; i++, carry >>= 32) {
      const uint32_t* at = fl_inverse_pi_double + position / 32 + 5 - (i - j);
      uint32_t window = at[0] << position % 32 | at[1] >> 1 >> (31 - position % 32);
      product[i] = carry += product[i] + (uint64_t)window * m[j];
    }
  }
  *quarters = (product[5] + (1u << 29)) >> 30;
  const uint32_t negative = -(product[5] >> 29 & 1);
  uint64_t high = (uint64_t)((product[5] ^ negative) & 0x3fffffff) << 32 | (product[4] ^ negative);
  uint64_t low = (uint64_t)(product[3] ^ negative) << 32 | (product[2] ^ negative);
  int k = 0;
  for (; !(high >> 63); k--, low <<= 1) high = high << 1 | low >> 63;
  const uint64_t a = high >> 32, b = (uint32_t)high, c = FL_QUARTER_PI_BITS >> 32, d = (uint32_t)FL_QUARTER_PI_BITS;
  double r = (double)(a * c + (a * d >> 32) + (b * c >> 32)) * fl_two_to(k - 61);
  return negative ? -r : r;
}

FL_SHARED double fl_sine(double x, uint32_t more_quarters) {
  uint32_t quarters;
  double r = fl_reduce(x, &quarters), z = r * r;
  quarters += more_quarters;
  double sine = quarters & 1 ? 1 + z * FL_SERIES(z, fl_cos_double) : r + r * z * FL_SERIES(z, fl_sin_double);
  return quarters & 2 ? -sine : sine;
}

static inline double fl_sin(double x) { return fl_real(fl_bits(fl_sine(x, 0)) ^ fl_bits(x) >> 63 << 63); }
static inline double fl_cos(double x) { return fl_sine(x, 1); }

FL_SHARED double fl_tan(double x) {
  uint32_t quarters;
  double r = fl_reduce(x, &quarters), t = r + r * r * r * FL_SERIES(r * r, fl_tan_double);
  if (quarters & 1) t = -1 / t;
  return fl_is_negative(x) ? -t : t;
}

FL_SHARED double fl_atan2(double y, double x) {
  double a = fl_abs(y), b = fl_abs(x);
  int steep = fl_exceeds(a, b);
  double slope = fl_bits(a) == fl_bits(b) && !fl_is_nan(a) ? (fl_exceeds(a, 0) ? 1.0 : 0.0) : steep ? b / a : a / b;
  double angle = slope + slope * slope * slope * FL_SERIES(slope * slope, fl_atan_double);
  if (steep) angle = FL_PI_DOUBLE / 2 - angle;
  return __builtin_copysign(fl_is_negative(x) ? FL_PI_DOUBLE - angle : angle, y);
}

static inline double fl_atan(double x) { return fl_atan2(x, 1); }
static inline double fl_asin(double x) { return fl_atan2(x, fl_sqrt((1 - x) * (1 + x))); }
static inline double fl_acos(double x) { return fl_atan2(fl_sqrt((1 - x) * (1 + x)), x); }

#undef FL_SHARED
#undef FL_SERIES
