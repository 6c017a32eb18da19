// What the host's FPU does otherwise than RISC-V.
#include "real.h"

#include <array>

namespace coral {
namespace {

constexpr int host_flags[] = {FE_INEXACT, FE_UNDERFLOW, FE_OVERFLOW, FE_DIVBYZERO, FE_INVALID};  // by bit of fflags
constexpr int host_modes[] = {FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD};

// Far quicker than feraiseexcept.
void raise_by_dividing(float a, float b) {
  volatile float dividend = a;
  [[maybe_unused]] volatile float quotient = dividend / b;
}
void raise_invalid() { raise_by_dividing(0, 0); }
void raise_inexact() { raise_by_dividing(1, 3); }

template <typename Real>
[[gnu::noipa]] Real evaluate_now(Arithmetic kind, uint32_t a, uint32_t b, uint32_t c) {
  switch (kind) {
    case Arithmetic::add: return evaluate<Arithmetic::add, Real>(a, b, c);
    case Arithmetic::multiply: return evaluate<Arithmetic::multiply, Real>(a, b, c);
    case Arithmetic::divide: return evaluate<Arithmetic::divide, Real>(a, b, c);
    case Arithmetic::root: return evaluate<Arithmetic::root, Real>(a, b, c);
    case Arithmetic::fused: return evaluate<Arithmetic::fused, Real>(a, b, c);
    case Arithmetic::from_signed: return evaluate<Arithmetic::from_signed, Real>(a, b, c);
    default: return evaluate<Arithmetic::from_unsigned, Real>(a, b, c);
  }
}

// Orders the numbers, with -0 below +0.
int32_t rank(uint32_t a) { return a & sign_bit ? ~(a ^ sign_bit) : a; }

uint32_t choose(uint32_t a, uint32_t b, bool first) {
  if (is_signalling(a) || is_signalling(b)) raise_invalid();
  return is_nan(a) ? (is_nan(b) ? canonical_nan : b) : is_nan(b) || first ? a : b;
}

bool ordered(uint32_t a, uint32_t b) {
  if (!is_nan(a) && !is_nan(b)) return true;
  raise_invalid();
  return false;
}

struct Normalized {
  int exponent;  // biased, and below 1 for a subnormal
  uint32_t fraction;
};

Normalized normalize(uint32_t a) {
  if (a & infinity) return {int(a >> 23 & 255), a & 0x7fffff};
  int shift = std::countl_zero(a << 9) + 1;
  return {1 - shift, a << shift & 0x7fffff};
}

// The specification's tables hold the function at the middle of each interval, rounded to seven bits.
constexpr uint32_t reciprocal_entry(uint32_t index) { return (2 * 65536 / (257 + 2 * index) + 1) / 2 - 128; }
constexpr auto root_table = [] {
  std::array<uint8_t, 128> table{};
  for (uint32_t index = 0; index < 128; index++) {
    uint32_t middle = (129 + 2 * (index % 64)) * (index < 64 ? 2 : 1), entry = 128;  // 128 times the operand
    while ((2 * entry + 1) * (2 * entry + 1) * middle < 4 * 65536 * 128) entry++;
    table[index] = entry - 128;
  }
  return table;
}();

}  // namespace

unsigned accrued_flags() {
  unsigned flags = 0;
  for (int bit = 0; bit < 5; bit++) flags |= unsigned(std::fetestexcept(host_flags[bit]) != 0) << bit;
  return flags;
}

void set_accrued_flags(unsigned flags) {
  std::feclearexcept(FE_ALL_EXCEPT);
  for (int bit = 0; bit < 5; bit++)
    if (flags >> bit & 1) std::feraiseexcept(host_flags[bit]);
}

uint32_t round_slowly(Arithmetic kind, unsigned mode, uint32_t a, uint32_t b, uint32_t c) {
  uint32_t x = a & ~sign_bit, y = b & ~sign_bit;
  if (kind == Arithmetic::fused && ((x == infinity && !y) || (y == infinity && !x))) raise_invalid();  // whatever c is
  if (mode != nearest_away) {
    std::fesetround(host_modes[mode]);
    uint32_t result = result_bits(evaluate_now<float>(kind, a, b, c));
    std::fesetround(FE_TONEAREST);
    return result;
  }
  // The host lacks this mode. Truncation to double keeps a value on its side of every tie, and setting the last bit
  // moves a tie itself away from zero.
  std::fesetround(FE_TOWARDZERO);
  volatile double wide = evaluate_now<double>(kind, a, b, c);
  std::fesetround(FE_TONEAREST);
  if (result_bits(wide) == canonical_nan) return canonical_nan;
  if (float(wide) == wide) return result_bits(evaluate_now<float>(kind, a, b, c));
  return result_bits(std::bit_cast<double>(std::bit_cast<uint64_t>(double(wide)) | 1));
}

uint32_t real_min(uint32_t a, uint32_t b) { return choose(a, b, rank(a) < rank(b)); }
uint32_t real_max(uint32_t a, uint32_t b) { return choose(a, b, rank(a) > rank(b)); }
bool real_less(uint32_t a, uint32_t b) { return ordered(a, b) && as_float(a) < as_float(b); }
bool real_at_most(uint32_t a, uint32_t b) { return ordered(a, b) && as_float(a) <= as_float(b); }

bool real_equal(uint32_t a, uint32_t b) {
  if (is_signalling(a) || is_signalling(b)) raise_invalid();
  return !is_nan(a) && (a == b || !((a | b) & ~sign_bit));
}

uint32_t real_class(uint32_t a) {
  if (is_nan(a)) return is_signalling(a) ? 1 << 8 : 1 << 9;
  uint32_t size = a & ~sign_bit;
  int step = size == infinity ? 3 : size & infinity ? 2 : size ? 1 : 0;
  return 1u << (a & sign_bit ? 3 - step : 4 + step);
}

uint32_t real_to_integer(unsigned mode, uint32_t a, bool is_signed, unsigned bits) {
  const int64_t highest = (int64_t(1) << (bits - is_signed)) - 1, lowest = is_signed ? -highest - 1 : 0;
  const bool negative = a & sign_bit && !is_nan(a);
  int exponent = a >> 23 & 255;
  if (exponent < 127 + 32) {
    // The value goes to fixed point, with 32 bits after the point and anything smaller kept as a sticky bit.
    uint64_t significand = (a & 0x7fffff) | 0x800000;
    uint64_t fixed = exponent >= 118 ? significand << (exponent - 118) : (a << 1) != 0;
    uint32_t fraction = fixed;
    int64_t whole = fixed >> 32;
    if (mode == nearest_even) whole += fraction > sign_bit || (fraction == sign_bit && whole % 2);
    if (mode == nearest_away) whole += fraction >= sign_bit;
    if (mode == (negative ? downward : upward)) whole += fraction != 0;
    if (negative) whole = -whole;
    if (lowest <= whole && whole <= highest) {
      if (fraction) raise_inexact();
      return whole;
    }
  }
  raise_invalid();
  return negative ? lowest : highest;
}

uint32_t reciprocal_estimate(unsigned mode, uint32_t a) {
  uint32_t sign = a & sign_bit, size = a ^ sign;
  if (!size || size >= infinity) return result_bits(1 / as_float(a));
  auto [exponent, fraction] = normalize(size);
  if (exponent < -1) return rounded<Arithmetic::divide>(mode, 0x3f800000, a);  // overflows
  uint32_t estimate = reciprocal_entry(fraction >> 16) << 16;
  int result_exponent = 253 - exponent;
  if (result_exponent > 0) return sign | result_exponent << 23 | estimate;
  return sign | (0x800000 | estimate) >> (1 - result_exponent);
}

uint32_t reciprocal_root_estimate(uint32_t a) {
  if (!a || a >= infinity) return result_bits(1 / std::sqrt(as_float(a)));
  auto [exponent, fraction] = normalize(a);
  return (380 - exponent) / 2 << 23 | root_table[(exponent & 1) << 6 | fraction >> 17] << 16;
}

}  // namespace coral
