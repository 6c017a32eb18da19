// RISC-V's single precision, on bit patterns, done by the host's FPU. The host's exception flags stand for fflags.
#pragma once

#include <bit>
#include <cfenv>
#include <cmath>
#include <cstdint>

namespace coral {

enum Rounding : unsigned { nearest_even, toward_zero, downward, upward, nearest_away, dynamic_rounding = 7 };

constexpr uint32_t sign_bit = 0x80000000, infinity = 0x7f800000, canonical_nan = 0x7fc00000;

inline float as_float(uint32_t bits) { return std::bit_cast<float>(bits); }
inline bool is_nan(uint32_t a) { return (a & ~sign_bit) > infinity; }
inline bool is_signalling(uint32_t a) { return is_nan(a) && !(a & 0x400000); }
inline uint32_t result_bits(float value) {
  uint32_t bits = std::bit_cast<uint32_t>(value);
  return is_nan(bits) ? canonical_nan : bits;
}

struct Core;
unsigned rounding_mode(const Core& c, unsigned field);
unsigned accrued_flags();
void set_accrued_flags(unsigned flags);

enum class Arithmetic { add, multiply, divide, root, fused, from_signed, from_unsigned };
uint32_t round_slowly(Arithmetic kind, unsigned mode, uint32_t a, uint32_t b, uint32_t c);

template <Arithmetic kind, typename Real>
Real evaluate(uint32_t a, uint32_t b, uint32_t c) {
  if constexpr (kind == Arithmetic::add) return Real(as_float(a)) + as_float(b);
  if constexpr (kind == Arithmetic::multiply) return Real(as_float(a)) * as_float(b);
  if constexpr (kind == Arithmetic::divide) return Real(as_float(a)) / as_float(b);
  if constexpr (kind == Arithmetic::root) return std::sqrt(Real(as_float(a)));
  if constexpr (kind == Arithmetic::fused) return std::fma(Real(as_float(a)), Real(as_float(b)), Real(as_float(c)));
  if constexpr (kind == Arithmetic::from_signed) return Real(int32_t(a));
  if constexpr (kind == Arithmetic::from_unsigned) return Real(a);
}

template <Arithmetic kind>
inline uint32_t rounded(unsigned mode, uint32_t a, uint32_t b = 0, uint32_t c = 0) {
  if (mode != nearest_even || (kind == Arithmetic::fused && is_nan(c))) [[unlikely]]
    return round_slowly(kind, mode, a, b, c);
  return result_bits(evaluate<kind, float>(a, b, c));
}

inline uint32_t real_add(unsigned mode, uint32_t a, uint32_t b) { return rounded<Arithmetic::add>(mode, a, b); }
inline uint32_t real_fma(unsigned mode, uint32_t a, uint32_t b, uint32_t c) {
  return rounded<Arithmetic::fused>(mode, a, b, c);
}
uint32_t real_min(uint32_t a, uint32_t b);
uint32_t real_max(uint32_t a, uint32_t b);
bool real_equal(uint32_t a, uint32_t b);
bool real_less(uint32_t a, uint32_t b);
bool real_at_most(uint32_t a, uint32_t b);
uint32_t real_class(uint32_t a);
uint32_t real_to_integer(unsigned mode, uint32_t a, bool is_signed, unsigned bits = 32);
uint32_t reciprocal_estimate(unsigned mode, uint32_t a);
uint32_t reciprocal_root_estimate(uint32_t a);

}  // namespace coral
