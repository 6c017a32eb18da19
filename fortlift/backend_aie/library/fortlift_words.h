// Unsigned integers of several 32-bit limbs, sixteen at a time. Everything that the chip lacks is built on these.
#pragma once

#include <stdint.h>

#include <aie_api/aie.hpp>

#include "fortlift_chip.h"

#define FORTLIFT_INLINE __attribute__((always_inline)) inline
#define FORTLIFT_ROUTINE __attribute__((noinline))  // shared, since a core has 16 KiB for code
#define FORTLIFT_UNROLL _Pragma("GCC unroll 8")

namespace fortlift::detail {

constexpr unsigned lanes = chip::vector_bytes / sizeof(uint32);
using f32 = aie::vector<float, lanes>;
using i32 = aie::vector<int32, lanes>;
using u32 = aie::vector<uint32, lanes>;
using mask = aie::mask<lanes>;

constexpr uint32 top_bit = 0x80000000;

FORTLIFT_INLINE u32 all(uint32 x) { return aie::broadcast<uint32, lanes>(x); }
FORTLIFT_INLINE i32 all(int32 x) { return aie::broadcast<int32, lanes>(x); }
FORTLIFT_INLINE u32 as_unsigned(const i32& x) { return x.cast_to<uint32>(); }
FORTLIFT_INLINE i32 as_signed(const u32& x) { return x.cast_to<int32>(); }
FORTLIFT_INLINE mask has_top_bit(const u32& x) { return aie::lt(as_signed(x), 0); }

FORTLIFT_INLINE bool any(const mask& m) { return !m.empty(); }
FORTLIFT_INLINE mask differ(const mask& a, const mask& b) { return (a | b) & ~(a & b); }
FORTLIFT_INLINE mask choose(const mask& m, const mask& yes, const mask& no) { return (m & yes) | (~m & no); }

// The halves of a 64-bit product. Narrowing must round down and wrap, which `enter` sees to.
using Product = aie::accum<acc64, lanes>;
FORTLIFT_INLINE u32 low_half(const Product& p) { return p.to_vector<uint32>(0); }
FORTLIFT_INLINE u32 high_half(const Product& p) { return p.to_vector<uint32>(32); }

// 2^(count mod 32). The chip shifts all lanes alike, so a shift by a vector of counts multiplies by this. It is made
// as a bfloat16 and converted, and is negative on the way because 2^31 would not fit.
FORTLIFT_INLINE u32 power_of_two(const i32& count) {
  const Product sign_and_exponent(aie::add(aie::bit_and(31, count), 256 + 127), 7);
  return as_unsigned(aie::neg(aie::to_fixed_floor<int32>(sign_and_exponent.to_vector<uint16>().cast_to<bfloat16>())));
}

template <int N>
struct Word {
  u32 limb[N];  // least significant first

  FORTLIFT_INLINE u32& top() { return limb[N - 1]; }
  FORTLIFT_INLINE const u32& top() const { return limb[N - 1]; }
};

// The word with that top limb, and the others all alike.
template <int N>
FORTLIFT_INLINE Word<N> with_top(const u32& top, uint32 others = 0) {
  Word<N> result;
  FORTLIFT_UNROLL for (int i = 0; i < N - 1; ++i) result.limb[i] = all(others);
  result.top() = top;
  return result;
}

template <int N>
FORTLIFT_INLINE Word<N> zero_word() {
  return with_top<N>(all(0u));
}

// Drops limbs, or adds zeros, at the less significant end.
template <int To, int N>
FORTLIFT_INLINE Word<To> resize(const Word<N>& a) {
  Word<To> result;
  FORTLIFT_UNROLL for (int i = 1; i <= To; ++i) result.limb[To - i] = i <= N ? a.limb[N - i] : all(0u);
  return result;
}

template <int N>
FORTLIFT_INLINE Word<N> choose(const mask& m, const Word<N>& yes, const Word<N>& no) {
  Word<N> result;
  FORTLIFT_UNROLL for (int i = 0; i < N; ++i) result.limb[i] = aie::select(no.limb[i], yes.limb[i], m);
  return result;
}

template <int N>
FORTLIFT_INLINE Word<N> operator&(Word<N> a, const Word<N>& b) {
  FORTLIFT_UNROLL for (int i = 0; i < N; ++i) a.limb[i] = aie::bit_and(a.limb[i], b.limb[i]);
  return a;
}

template <int N>
FORTLIFT_INLINE Word<N> operator|(Word<N> a, const Word<N>& b) {
  FORTLIFT_UNROLL for (int i = 0; i < N; ++i) a.limb[i] = aie::bit_or(a.limb[i], b.limb[i]);
  return a;
}

template <int N>
FORTLIFT_INLINE Word<N> operator^(Word<N> a, const Word<N>& b) {
  FORTLIFT_UNROLL for (int i = 0; i < N; ++i) a.limb[i] = aie::bit_xor(a.limb[i], b.limb[i]);
  return a;
}

template <int N>
FORTLIFT_INLINE Word<N> operator~(Word<N> a) {
  FORTLIFT_UNROLL for (int i = 0; i < N; ++i) a.limb[i] = aie::bit_not(a.limb[i]);
  return a;
}

template <int N>
FORTLIFT_INLINE mask is_zero(const Word<N>& a) {
  u32 merged = a.limb[0];
  FORTLIFT_UNROLL for (int i = 1; i < N; ++i) merged = aie::bit_or(merged, a.limb[i]);
  return aie::eq(merged, 0u);
}

template <int N>
FORTLIFT_INLINE mask same(const Word<N>& a, const Word<N>& b) {
  mask result = aie::eq(a.limb[0], b.limb[0]);
  FORTLIFT_UNROLL for (int i = 1; i < N; ++i) result &= aie::eq(a.limb[i], b.limb[i]);
  return result;
}

template <int N>
FORTLIFT_INLINE mask below(const Word<N>& a, const Word<N>& b) {
  mask result = aie::lt(a.limb[0], b.limb[0]);
  FORTLIFT_UNROLL for (int i = 1; i < N; ++i) {
    result = aie::lt(a.limb[i], b.limb[i]) | (aie::eq(a.limb[i], b.limb[i]) & result);
  }
  return result;
}

// Adds one in the lanes of the mask.
template <int N>
FORTLIFT_INLINE Word<N> increment(Word<N> a, mask carry) {
  FORTLIFT_UNROLL for (int i = 0; i < N; ++i) {
    a.limb[i] = aie::select(a.limb[i], aie::add(a.limb[i], 1u), carry);
    if (i < N - 1) carry &= aie::eq(a.limb[i], 0u);
  }
  return a;
}

template <int N>
FORTLIFT_INLINE Word<N> operator+(const Word<N>& a, const Word<N>& b) {
  Word<N> sum;
  mask carry;
  FORTLIFT_UNROLL for (int i = 0; i < N; ++i) {
    const u32 plain = aie::add(a.limb[i], b.limb[i]);
    sum.limb[i] = i == 0 ? plain : aie::select(plain, aie::add(plain, 1u), carry);
    if (i == N - 1) break;
    carry = i == 0 ? aie::lt(plain, a.limb[i]) : aie::lt(plain, a.limb[i]) | aie::lt(sum.limb[i], plain);
  }
  return sum;
}

template <int N>
FORTLIFT_INLINE Word<N> operator-(const Word<N>& a, const Word<N>& b) {
  Word<N> difference;
  mask borrow;
  FORTLIFT_UNROLL for (int i = 0; i < N; ++i) {
    const u32 plain = aie::sub(a.limb[i], b.limb[i]);
    difference.limb[i] = i == 0 ? plain : aie::select(plain, aie::sub(plain, 1u), borrow);
    if (i == N - 1) break;
    borrow = i == 0 ? aie::gt(plain, a.limb[i]) : aie::gt(plain, a.limb[i]) | aie::gt(difference.limb[i], plain);
  }
  return difference;
}

template <int N>
FORTLIFT_INLINE Word<N> negate_where(const mask& m, const Word<N>& a) {
  return choose(m, zero_word<N>() - a, a);
}

// The lowest R limbs of the product.
template <int R, int N, int M>
FORTLIFT_INLINE Word<R> multiply(const Word<N>& a, const Word<M>& b) {
  static_assert(N <= R && R <= N + M);
  Word<R> result{};
  FORTLIFT_UNROLL for (int i = 0; i < M; ++i) {
    u32 carry{};
    FORTLIFT_UNROLL for (int j = 0; j < N; ++j) {
      if (i + j >= R) break;
      Product column = aie::mul(a.limb[j], b.limb[i]);
      if (i > 0) column = aie::add(column, result.limb[i + j]);
      if (j > 0) column = aie::add(column, carry);
      result.limb[i + j] = low_half(column);
      if (i + j + 1 < R) carry = high_half(column);
    }
    if (i + N < R) result.limb[i + N] = carry;
  }
  return result;
}

// The upper half of the product, less than 2N - 1 too small. With `Top` as int32, a and the result are signed.
template <typename Top = uint32, int N>
FORTLIFT_INLINE Word<N> multiply_high(const Word<N>& a, const Word<N>& b) {
  Word<N> result{};
  const auto add_row = [&]<typename T>(int i, const aie::vector<T, lanes>& factor) __attribute__((always_inline)) {
    aie::vector<T, lanes> carry = aie::mul(factor, b.limb[N - 1 - i]).template to_vector<T>(32);
    FORTLIFT_UNROLL for (int j = 0; j < i; ++j) {
      const Product column = aie::add(aie::add(aie::mul(factor, b.limb[N - i + j]), result.limb[j]), carry);
      result.limb[j] = low_half(column);
      carry = column.to_vector<T>(32);
    }
    result.limb[i] = carry.template cast_to<uint32>();
  };
  FORTLIFT_UNROLL for (int i = 0; i < N - 1; ++i) add_row(i, a.limb[i]);
  add_row(N - 1, a.top().template cast_to<Top>());
  return result;
}

// Shifts by one count for all lanes, below the width.

template <int N>
FORTLIFT_INLINE Word<N> operator<<(const Word<N>& a, int count) {
  const int limbs = count >> 5, bits = count & 31;
  Word<N> result;
  FORTLIFT_UNROLL for (int i = 0; i < N; ++i) {
    const int from = i - limbs;
    result.limb[i] = from < 0 ? all(0u) : aie::upshift(a.limb[from], bits);
    if (from > 0) result.limb[i] = aie::bit_or(result.limb[i], aie::downshift(a.limb[from - 1], 32 - bits));
  }
  return result;
}

template <int N>
FORTLIFT_INLINE Word<N> operator>>(const Word<N>& a, int count) {
  const int limbs = count >> 5, bits = count & 31;
  Word<N> result;
  FORTLIFT_UNROLL for (int i = 0; i < N; ++i) {
    const int from = i + limbs;
    result.limb[i] = from >= N ? all(0u) : aie::downshift(a.limb[from], bits);
    if (from + 1 < N) result.limb[i] = aie::bit_or(result.limb[i], aie::upshift(a.limb[from + 1], 32 - bits));
  }
  return result;
}

// Shifts by a count for each lane.

// Moves everything up by one limb in the lanes of the mask.
template <int N>
FORTLIFT_INLINE Word<N> limb_up_where(const mask& m, Word<N> a) {
  FORTLIFT_UNROLL for (int i = N - 1; i > 0; --i) a.limb[i] = aie::select(a.limb[i], a.limb[i - 1], m);
  a.limb[0] = aie::select(a.limb[0], 0u, m);
  return a;
}

// The count is below the width.
template <int N>
FORTLIFT_INLINE Word<N> operator<<(const Word<N>& a, const i32& count) {
  Word<N> result = multiply<N>(a, Word<1>{power_of_two(count)});
  FORTLIFT_UNROLL for (int i = 1; i < N; ++i) result = limb_up_where(aie::ge(count, 32 * i), result);
  return result;
}

// The count may be of any size. A sticky shift sets the lowest bit if it loses any, which keeps rounding right.
template <bool sticky, int N>
FORTLIFT_INLINE Word<N> shift_right(const Word<N>& a, const i32& any_count) {
  // Up by what the count lacks of a whole number of limbs, then down by that number.
  const i32 count = aie::min(any_count, 32 * N);
  const Word<N + 1> raised = multiply<N + 1>(a, Word<1>{power_of_two(aie::neg(count))});
  Word<N> result;
  const mask moves = aie::gt(count, 0);
  FORTLIFT_UNROLL for (int i = 0; i < N; ++i) result.limb[i] = aie::select(raised.limb[i], raised.limb[i + 1], moves);
  mask lost;
  if (sticky) lost = moves & aie::gt(raised.limb[0], 0u);
  FORTLIFT_UNROLL for (int step = 1; step < N; ++step) {
    const mask further = aie::gt(count, 32 * step);
    if (sticky) lost |= further & aie::gt(result.limb[0], 0u);
    FORTLIFT_UNROLL for (int i = 0; i < N - 1; ++i) {
      result.limb[i] = aie::select(result.limb[i], result.limb[i + 1], further);
    }
    result.top() = aie::select(result.top(), 0u, further);
  }
  if (sticky) result.limb[0] = aie::select(result.limb[0], aie::bit_or(1u, result.limb[0]), lost);
  return result;
}

template <int N>
FORTLIFT_INLINE Word<N> operator>>(const Word<N>& a, const i32& count) {
  return shift_right<false>(a, count);
}

}  // namespace fortlift::detail
