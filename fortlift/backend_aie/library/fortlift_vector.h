// Fortran's arithmetic on sixteen lanes of an AIE core. These are the careful forms, which are right for all operands.
// Light ones are here, and the others are in the .cc files. fortlift_fast.h has the fast forms.
// Nothing traps or hangs, whatever the bits: outside its domain an integer operation gives some value.
#pragma once

#include "fortlift_fixed.h"
#include "fortlift_unaligned.h"

namespace fortlift::vector {

using detail::bits_of, detail::from_bits;
using detail::f32, detail::f64, detail::i32, detail::i64, detail::lanes, detail::mask;
using unaligned::block_of, unaligned::load_skipping, unaligned::skipped_by;
using detail::Integer, detail::Logical, detail::Narrow, detail::Number, detail::Real;

// Every kernel starts with this: shifts and products rely on narrowing that rounds down and wraps.
inline void enter() {
  aie::set_rounding(aie::rounding_mode::floor);
  aie::set_saturation(aie::saturation_mode::none);
}

// Constants.

inline f32 splat(float x) { return aie::broadcast<float, lanes>(x); }
inline i32 splat(int32_t x) { return aie::broadcast<int32, lanes>(x); }
inline i64 splat(int64_t x) { return {{detail::all(uint32(x)), detail::all(uint32(x >> 32))}}; }
inline f64 splat(double x) { return {splat(__builtin_bit_cast(int64_t, x)).bits}; }
inline mask splat(bool x) { return mask(x); }

inline i32 iota(int32_t first) { return aie::add(i32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15), first); }

// Lane 0.

inline float first(const f32& v) { return v.get(0); }
inline int32_t first(const i32& v) { return v.get(0); }
inline int64_t first(const i64& v) { return uint64_t{v.bits.limb[1].get(0)} << 32 | v.bits.limb[0].get(0); }
inline double first(const f64& v) { return __builtin_bit_cast(double, first(i64{v.bits})); }
inline bool first(const mask& v) { return v.test(0); }

// Memory. `load` and `store` need an address that is a multiple of the bytes that they move, or of a vector's.

template <bool aligned, typename T>
FORTLIFT_INLINE auto load_lanes(const T* address) {
  if constexpr (sizeof(T) == 8) {
    const uint32* words = reinterpret_cast<const uint32*>(address);
    const auto [low, high] = aie::interleave_unzip(load_lanes<aligned>(words), load_lanes<aligned>(words + lanes), 1);
    return decltype(splat(T{})){{low, high}};
  } else if constexpr (Logical<T>) {
    using Bits = __underlying_type(T);
    return aie::gt(detail::as_unsigned(load_lanes<aligned>(reinterpret_cast<const Bits*>(address))), 0u);
  } else if constexpr (Narrow<T>) {
    aie::accum<acc32, lanes> widened;
    widened.from_vector(aligned ? aie::load_v<lanes>(address) : unaligned::load(address));
    return widened.template to_vector<int32>();
  } else if constexpr (aligned) {
    return aie::load_v<lanes>(address);
  } else {
    return unaligned::load(address);
  }
}

template <typename T>
inline auto load(const T* address) {
  return load_lanes<true>(address);
}

template <typename T>
inline auto load_unaligned(const T* address) {
  return load_lanes<false>(address);
}

// The address is known to be `skipped` words after an aligned one, so the core need not take it apart.
template <int skipped, typename T>
inline auto load_shifted(const T* address) {
  constexpr int block = unaligned::block_words, shift = skipped % block;
  const auto front = aie::load_v<lanes>(address - shift);
  if constexpr (shift == 0) return front;
  return aie::shuffle_down_fill(front, aie::load_v<block>(address - shift + lanes).template grow<lanes>(), shift);
}

template <typename T>
inline auto load_splat(const T* address) {
  if constexpr (Logical<T>) {
    return splat(*address != T{});
  } else {
    return splat(+*address);
  }
}

inline void store(float* address, const f32& v) { aie::store_v(address, v); }
inline void store(int32_t* address, const i32& v) { aie::store_v(address, v); }

// It keeps the low bytes, since `enter` has turned saturation off.
template <Narrow T>
inline void store(T* address, const i32& v) {
  aie::accum<acc32, lanes> whole;
  whole.from_vector(v);
  aie::store_v(address, whole.template to_vector<T>());
}

template <Logical T>
inline void store(T* address, const mask& v) {
  using Bits = __underlying_type(T);
  store(reinterpret_cast<Bits*>(address), aie::select(0, 1, v));
}

inline void store(int64_t* address, const i64& v) {
  const auto [front, back] = aie::interleave_zip(v.bits.limb[0], v.bits.limb[1], 1);
  aie::store_v(reinterpret_cast<uint32*>(address), front);
  aie::store_v(reinterpret_cast<uint32*>(address) + lanes, back);
}

inline void store(double* address, const f64& v) { store(reinterpret_cast<int64_t*>(address), i64{v.bits}); }

inline void store_unaligned(float* address, const f32& v) { unaligned::store(address, v); }
inline void store_unaligned(int32_t* address, const i32& v) { unaligned::store(address, v); }

template <typename T>
inline void store_first(T* address, const decltype(splat(T{}))& v) {
  *address = first(v);
}

inline void store_first(logical* address, const mask& v) { *address = logical{first(v)}; }

// Logicals, and the choice between two values by one.

inline mask bit_and(const mask& a, const mask& b) { return a & b; }
inline mask bit_or(const mask& a, const mask& b) { return a | b; }
inline mask bit_xor(const mask& a, const mask& b) { return detail::differ(a, b); }
inline mask bit_not(const mask& a) { return ~a; }
inline mask eq(const mask& a, const mask& b) { return ~detail::differ(a, b); }

inline mask select(const mask& m, const mask& yes, const mask& no) { return detail::choose(m, yes, no); }
inline f32 select(const mask& m, const f32& yes, const f32& no) { return aie::select(no, yes, m); }
inline i32 select(const mask& m, const i32& yes, const i32& no) { return aie::select(no, yes, m); }
inline i64 select(const mask& m, const i64& yes, const i64& no) { return {choose(m, yes.bits, no.bits)}; }
inline f64 select(const mask& m, const f64& yes, const f64& no) { return {choose(m, yes.bits, no.bits)}; }

// 32-bit integers.

inline i32 add(const i32& a, const i32& b) { return aie::add(a, b); }
inline i32 sub(const i32& a, const i32& b) { return aie::sub(a, b); }
inline i32 mul(const i32& a, const i32& b) { return aie::mul(a, b).to_vector<int32>(); }
inline i32 neg(const i32& a) { return aie::neg(a); }
inline i32 abs(const i32& a) { return aie::abs(a); }
inline i32 min(const i32& a, const i32& b) { return aie::min(a, b); }
inline i32 max(const i32& a, const i32& b) { return aie::max(a, b); }
inline mask lt(const i32& a, const i32& b) { return aie::lt(a, b); }
inline mask le(const i32& a, const i32& b) { return aie::le(a, b); }
inline mask eq(const i32& a, const i32& b) { return aie::eq(a, b); }
inline i32 bit_and(const i32& a, const i32& b) { return aie::bit_and(a, b); }
inline i32 bit_or(const i32& a, const i32& b) { return aie::bit_or(a, b); }
inline i32 bit_xor(const i32& a, const i32& b) { return aie::bit_xor(a, b); }
inline i32 bit_not(const i32& a) { return aie::bit_not(a); }
inline i32 shl(const i32& a, int count) { return aie::upshift(a, count & 31); }
inline i32 shr(const i32& a, int count) { return aie::logical_downshift(a, count & 31); }
inline i32 sar(const i32& a, int count) { return aie::downshift(a, count & 31); }

// 64-bit integers.

inline i64 add(const i64& a, const i64& b) { return {a.bits + b.bits}; }
inline i64 sub(const i64& a, const i64& b) { return {a.bits - b.bits}; }
i64 mul(const i64& a, const i64& b);
inline i64 neg(const i64& a) { return {detail::zero_word<2>() - a.bits}; }
inline i64 abs(const i64& a) { return select(detail::has_top_bit(a.bits.top()), neg(a), a); }
inline mask eq(const i64& a, const i64& b) { return same(a.bits, b.bits); }

inline mask lt(const i64& a, const i64& b) {
  const i32 a_high = detail::as_signed(a.bits.top()), b_high = detail::as_signed(b.bits.top());
  return aie::lt(a_high, b_high) | (aie::eq(a_high, b_high) & aie::lt(a.bits.limb[0], b.bits.limb[0]));
}

inline mask le(const i64& a, const i64& b) { return ~lt(b, a); }
inline i64 min(const i64& a, const i64& b) { return select(lt(b, a), b, a); }
inline i64 max(const i64& a, const i64& b) { return select(lt(a, b), b, a); }
inline i64 bit_and(const i64& a, const i64& b) { return {a.bits & b.bits}; }
inline i64 bit_or(const i64& a, const i64& b) { return {a.bits | b.bits}; }
inline i64 bit_xor(const i64& a, const i64& b) { return {a.bits ^ b.bits}; }
inline i64 bit_not(const i64& a) { return {~a.bits}; }
i64 shl(const i64& a, int count);
i64 shr(const i64& a, int count);
i64 sar(const i64& a, int count);

// Integers of either size.

template <Integer T> T shl(const T& a, const T& count);
template <Integer T> T shr(const T& a, const T& count);
template <Integer T> T sar(const T& a, const T& count);

// The quotient rounds toward zero, and the remainder has the sign of a.
i32 div(const i32& a, const i32& b);
i64 div(const i64& a, const i64& b);
i32 rem(const i32& a, const i32& b);
i64 rem(const i64& a, const i64& b);

// Reals: IEEE's, in software.

f32 add(const f32& a, const f32& b);
f32 sub(const f32& a, const f32& b);
f32 mul(const f32& a, const f32& b);
f64 add(const f64& a, const f64& b);
f64 mul(const f64& a, const f64& b);

// The same of two vectors, a with b and c with d, in much less than twice the time.
struct Doubles {
  f64 first, second;
};

Doubles add_both(const f64& a, const f64& b, const f64& c, const f64& d);
Doubles mul_both(const f64& a, const f64& b, const f64& c, const f64& d);

// The product by 2^count, which only moves the exponent unless that is near an end of its range.
f64 scaled(const f64& x, int count);

// Reals of either size.

template <Real T> inline mask lt(const T& a, const T& b) { return real_lt(bits_of(a), bits_of(b)); }
template <Real T> inline mask le(const T& a, const T& b) { return real_le(bits_of(a), bits_of(b)); }
template <Real T> inline mask eq(const T& a, const T& b) { return real_eq(bits_of(a), bits_of(b)); }

template <Real T>
inline T min(const T& a, const T& b) {
  return from_bits<T>(real_best(bits_of(a), bits_of(b), precedes(bits_of(b), bits_of(a))));
}

template <Real T>
inline T max(const T& a, const T& b) {
  return from_bits<T>(real_best(bits_of(a), bits_of(b), precedes(bits_of(a), bits_of(b))));
}

template <Real T>
inline T neg(const T& a) {
  auto bits = bits_of(a);
  bits.top() = aie::add(bits.top(), detail::top_bit);
  return from_bits<T>(bits);
}

inline f64 sub(const f64& a, const f64& b) { return add(a, neg(b)); }
inline Doubles sub_both(const f64& a, const f64& b, const f64& c, const f64& d) { return add_both(a, neg(b), c, neg(d)); }

template <Real T>
inline T abs(const T& a) {
  return from_bits<T>(without_sign(bits_of(a)));
}

template <Real T>
inline T copysign(const T& a, const T& b) {
  return from_bits<T>(with_sign(without_sign(bits_of(a)), bits_of(b).top()));
}

// Exact, or correctly rounded.
template <Real T> T div(const T& a, const T& b);
template <Real T> T rem(const T& a, const T& b);
template <Real T> T sqrt(const T& x);
template <Real T> T floor(const T& x);
template <Real T> T ceil(const T& x);
template <Real T> T trunc(const T& x);
template <Real T> T round(const T& x);

// Within an ulp.
template <Real T> T hypot(const T& x, const T& y);
template <Real T> T pow(const T& x, const T& y);
template <Real T> T exp(const T& x);
template <Real T> T log(const T& x);
template <Real T> T log10(const T& x);
template <Real T> T sin(const T& x);
template <Real T> T cos(const T& x);
template <Real T> T tan(const T& x);
template <Real T> T asin(const T& x);
template <Real T> T acos(const T& x);
template <Real T> T atan(const T& x);
template <Real T> T atan2(const T& y, const T& x);
template <Real T> T sinh(const T& x);
template <Real T> T cosh(const T& x);
template <Real T> T tanh(const T& x);
template <Real T> T asinh(const T& x);
template <Real T> T acosh(const T& x);
template <Real T> T atanh(const T& x);
template <Real T> T erf(const T& x);
template <Real T> T erfc(const T& x);

// Numbers of any type.

// By repeated squaring, in the order that gfortran's run-time library takes.
template <Number T> T powi(const T& x, const i32& n);

// The same bits, as the other type of that size.
inline i32 bitcast(const f32& x) { return from_bits<i32>(bits_of(x)); }
inline f32 bitcast(const i32& x) { return from_bits<f32>(bits_of(x)); }
inline i64 bitcast(const f64& x) { return {x.bits}; }
inline f64 bitcast(const i64& x) { return {x.bits}; }

// The conversions that the chip has no instruction for.
template <Number To, Number From> To convert_in_software(const From& x);

// A real result is correctly rounded, and an integer truncated.
template <Number To, Number From>
inline To convert(const From& x) {
  using detail::OneOf;
  if constexpr (OneOf<To, From>) {
    return x;
  } else if constexpr (OneOf<From, i32> && OneOf<To, f32>) {
    // The chip's adder rounds the magnitude's conversion as IEEE does, but not always a negative number's.
    const detail::u32 size = detail::as_unsigned(aie::select(x, aie::neg(x), aie::lt(x, 0)));
    return from_bits<f32>(with_sign(bits_of(aie::to_float<float>(size)), detail::as_unsigned(x)));
  } else if constexpr (OneOf<From, f32> && OneOf<To, i32>) {
    const i32 size = fixed::size_of(x);
    const i32 whole = fixed::times(fixed::significand_of(size), fixed::power(fixed::exponent_of(size), 0), 23);
    const i32 result = aie::select(whole, aie::neg(whole), aie::lt(fixed::bits(x), 0));
    return aie::select(result, INT32_MIN, aie::ge(size, fixed::float_bits(0x1p31f)));
  } else if constexpr (OneOf<From, i32> && OneOf<To, i64>) {
    return {{detail::as_unsigned(x), detail::as_unsigned(aie::downshift(x, 31))}};
  } else if constexpr (OneOf<From, i64> && OneOf<To, i32>) {
    return detail::as_signed(x.bits.limb[0]);
  } else {
    return convert_in_software<To>(x);
  }
}

// Folds the lanes in halves, so that each ends up with the whole result.
template <Number T, typename Combine>
FORTLIFT_INLINE T reduce(T v, Combine combine) {
  for (unsigned half = lanes / 2; half > 0; half /= 2) {
    auto other = bits_of(v);
    FORTLIFT_UNROLL for (detail::u32& limb : other.limb) limb = aie::shuffle_down_rotate(limb, half);
    v = combine(v, from_bits<T>(other));
  }
  return v;
}

// Reductions. Lane 0 of what they give holds the result.

#define FORTLIFT_REDUCTION(name, Kind, combine)                                     \
  template <Kind T>                                                                 \
  inline T name(const T& v) {                                                       \
    return reduce(v, [](const T& a, const T& b) { return vector::combine(a, b); }); \
  }

FORTLIFT_REDUCTION(reduce_add, Number, add)
FORTLIFT_REDUCTION(reduce_mul, Number, mul)
FORTLIFT_REDUCTION(reduce_min, Number, min)
FORTLIFT_REDUCTION(reduce_max, Number, max)
FORTLIFT_REDUCTION(reduce_and, Integer, bit_and)
FORTLIFT_REDUCTION(reduce_or, Integer, bit_or)
FORTLIFT_REDUCTION(reduce_xor, Integer, bit_xor)
#undef FORTLIFT_REDUCTION

inline mask reduce_and(const mask& v) { return mask(v.full()); }
inline mask reduce_or(const mask& v) { return mask(!v.empty()); }
inline mask reduce_xor(const mask& v) { return mask(v.count() % 2 == 1); }

}  // namespace fortlift::vector
