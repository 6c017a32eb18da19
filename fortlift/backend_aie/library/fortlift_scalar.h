// The operations of fortlift_vector.h on one element at a time, for kernels that are not vectorised. What the scalar
// unit has no instruction or compiler routine for is done in one lane of a vector.
#pragma once

#include "fortlift_vector.h"

namespace fortlift::scalar {

constexpr unsigned lanes = 1;
using f32 = float;
using f64 = double;
using i32 = int32_t;
using i64 = int64_t;
using mask = bool;

template <typename T>
concept Real = detail::OneOf<T, f32, f64>;
template <typename T>
concept Integer = detail::OneOf<T, i32, i64>;
template <typename T>
concept Number = Real<T> || Integer<T>;
template <typename T>
concept Bits = Integer<T> || detail::OneOf<T, mask>;
template <typename T>
concept Value = Number<T> || detail::OneOf<T, mask>;

using vector::enter;

// Constants and memory.

template <Value T> inline T splat(T x) { return x; }
inline i32 iota(int32_t first) { return first; }

template <Number T> inline T load(const T* address) { return *address; }
template <detail::Narrow T> inline i32 load(const T* address) { return *address; }
template <detail::Logical T> inline mask load(const T* address) { return *address != T{}; }
template <typename T> inline auto load_unaligned(const T* address) { return load(address); }
template <typename T> inline auto load_splat(const T* address) { return load(address); }

template <Number T> inline void store(T* address, T x) { *address = x; }
template <detail::Narrow T> inline void store(T* address, i32 x) { *address = T(x); }
template <detail::Logical T> inline void store(T* address, mask x) { *address = T{x}; }
template <typename T, Value V> inline void store_first(T* address, V x) { store(address, x); }

template <Value T> inline T select(mask condition, T yes, T no) { return condition ? yes : no; }

// Integers and logicals. Arithmetic is unsigned, where overflow wraps.

inline uint32_t as_unsigned(i32 x) { return x; }
inline uint64_t as_unsigned(i64 x) { return x; }

template <Integer T> inline T add(T a, T b) { return as_unsigned(a) + as_unsigned(b); }
template <Integer T> inline T sub(T a, T b) { return as_unsigned(a) - as_unsigned(b); }
template <Integer T> inline T mul(T a, T b) { return as_unsigned(a) * as_unsigned(b); }
template <Integer T> inline T neg(T a) { return -as_unsigned(a); }
template <Integer T> inline T abs(T a) { return a < 0 ? neg(a) : a; }
template <Integer T> inline T div(T a, T b) { return b == 0 ? 0 : b == -1 ? neg(a) : a / b; }
template <Integer T> inline T rem(T a, T b) { return b == 0 || b == -1 ? 0 : a % b; }
template <Integer T> inline T min(T a, T b) { return b < a ? b : a; }
template <Integer T> inline T max(T a, T b) { return a < b ? b : a; }
template <Integer T> inline mask lt(T a, T b) { return a < b; }
template <Integer T> inline mask le(T a, T b) { return a <= b; }
template <Integer T> inline T shl(T a, Integer auto count) { return as_unsigned(a) << (count & (8 * sizeof(T) - 1)); }
template <Integer T> inline T shr(T a, Integer auto count) { return as_unsigned(a) >> (count & (8 * sizeof(T) - 1)); }
template <Integer T> inline T sar(T a, Integer auto count) { return a >> (count & (8 * sizeof(T) - 1)); }
template <Integer T> inline T bit_not(T a) { return ~a; }
inline mask bit_not(mask a) { return !a; }
template <Bits T> inline T bit_and(T a, T b) { return a & b; }
template <Bits T> inline T bit_or(T a, T b) { return a | b; }
template <Bits T> inline T bit_xor(T a, T b) { return a ^ b; }
template <Bits T> inline mask eq(T a, T b) { return a == b; }

// The compiler has IEEE routines for these two. It gives a scalar sum to the vector unit's adder, which is not IEEE.

inline f32 mul(f32 a, f32 b) { return a * b; }
inline f32 div(f32 a, f32 b) { return a / b; }

// Reals of either size, by their bits.

inline i32 bits_of(f32 x) { return __builtin_bit_cast(i32, x); }
inline i64 bits_of(f64 x) { return __builtin_bit_cast(i64, x); }

template <Real T> inline T neg(T a) { return __builtin_bit_cast(T, bits_of(a) ^ bits_of(T(-0.0))); }
template <Real T> inline T abs(T a) { return __builtin_bit_cast(T, bits_of(a) & ~bits_of(T(-0.0))); }
template <Real T> inline T copysign(T a, T b) { return bits_of(b) < 0 ? neg(abs(a)) : abs(a); }
template <Real T> inline mask is_nan(T a) { return bits_of(abs(a)) > bits_of(T(__builtin_inf())); }

// An integer that sorts as the real does, the same for both zeros.
template <Real T> inline auto rank(T a) { return bits_of(a) < 0 ? -bits_of(abs(a)) : bits_of(a); }

template <Real T> inline mask lt(T a, T b) { return !is_nan(a) && !is_nan(b) && rank(a) < rank(b); }
template <Real T> inline mask le(T a, T b) { return !is_nan(a) && !is_nan(b) && rank(a) <= rank(b); }
template <Real T> inline mask eq(T a, T b) { return !is_nan(a) && rank(a) == rank(b); }
template <Real T> inline T min(T a, T b) { return is_nan(a) || lt(b, a) ? b : a; }
template <Real T> inline T max(T a, T b) { return is_nan(a) || lt(a, b) ? b : a; }

// Defines a scalar function that does its work in one lane of a vector.

#define FORTLIFT_IN_ONE_LANE(name, Kind)                                            \
  template <Kind T, typename... Others>                                             \
  inline T name(T x, Others... others) {                                            \
    return vector::first(vector::name(vector::splat(x), vector::splat(others)...)); \
  }

FORTLIFT_IN_ONE_LANE(add, Real)
FORTLIFT_IN_ONE_LANE(sub, Real)
FORTLIFT_IN_ONE_LANE(mul, detail::OneOf<f64>)
FORTLIFT_IN_ONE_LANE(div, detail::OneOf<f64>)
FORTLIFT_IN_ONE_LANE(rem, Real)
FORTLIFT_IN_ONE_LANE(sqrt, Real)
FORTLIFT_IN_ONE_LANE(floor, Real)
FORTLIFT_IN_ONE_LANE(ceil, Real)
FORTLIFT_IN_ONE_LANE(trunc, Real)
FORTLIFT_IN_ONE_LANE(round, Real)
FORTLIFT_IN_ONE_LANE(hypot, Real)
FORTLIFT_IN_ONE_LANE(pow, Real)
FORTLIFT_IN_ONE_LANE(exp, Real)
FORTLIFT_IN_ONE_LANE(log, Real)
FORTLIFT_IN_ONE_LANE(log10, Real)
FORTLIFT_IN_ONE_LANE(sin, Real)
FORTLIFT_IN_ONE_LANE(cos, Real)
FORTLIFT_IN_ONE_LANE(tan, Real)
FORTLIFT_IN_ONE_LANE(asin, Real)
FORTLIFT_IN_ONE_LANE(acos, Real)
FORTLIFT_IN_ONE_LANE(atan, Real)
FORTLIFT_IN_ONE_LANE(atan2, Real)
FORTLIFT_IN_ONE_LANE(sinh, Real)
FORTLIFT_IN_ONE_LANE(cosh, Real)
FORTLIFT_IN_ONE_LANE(tanh, Real)
FORTLIFT_IN_ONE_LANE(asinh, Real)
FORTLIFT_IN_ONE_LANE(acosh, Real)
FORTLIFT_IN_ONE_LANE(atanh, Real)
FORTLIFT_IN_ONE_LANE(erf, Real)
FORTLIFT_IN_ONE_LANE(erfc, Real)
#undef FORTLIFT_IN_ONE_LANE

// Numbers of any type.

template <Number T>
inline T powi(T x, i32 n) {
  uint32_t left = abs(n);
  const T base = x;
  T result = left % 2 ? x : T(1);
  while (left /= 2) {
    x = mul(x, x);
    if (left % 2) result = mul(result, x);
  }
  if (n >= 0) return result;
  if constexpr (Real<T>) {
    return div(T(1), result);
  } else {
    return base == 1 || base == -1 ? result : 0;
  }
}

template <Number To, Number From>
inline To convert(From x) {
  using detail::OneOf;
  if constexpr (OneOf<To, From> || (Integer<From> && Integer<To>) || (OneOf<From, i32> && OneOf<To, f32>)) {
    return To(x);
  } else if constexpr (OneOf<From, f32> && OneOf<To, i32>) {
    return lt(abs(x), 0x1p31f) ? To(x) : INT32_MIN;
  } else {
    return vector::first(vector::convert<decltype(vector::splat(To{}))>(vector::splat(x)));
  }
}

inline i32 bitcast(f32 x) { return bits_of(x); }
inline i64 bitcast(f64 x) { return bits_of(x); }
inline f32 bitcast(i32 x) { return __builtin_bit_cast(f32, x); }
inline f64 bitcast(i64 x) { return __builtin_bit_cast(f64, x); }

// One lane is its own reduction.

template <Number T> inline T reduce_add(T x) { return x; }
template <Number T> inline T reduce_mul(T x) { return x; }
template <Number T> inline T reduce_min(T x) { return x; }
template <Number T> inline T reduce_max(T x) { return x; }
template <Bits T> inline T reduce_and(T x) { return x; }
template <Bits T> inline T reduce_or(T x) { return x; }
template <Bits T> inline T reduce_xor(T x) { return x; }

}  // namespace fortlift::scalar
