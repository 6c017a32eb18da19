// Kernels with the structure of those whose cycles AMD traced on one core.
#pragma once

#include <aie_api/aie.hpp>

namespace traced {

using Floats = aie::vector<float, 16>;
using Sums = aie::accum<accfloat, 16>;
using Halves = aie::vector<bfloat16, 16>;
using Pair = aie::vector<bfloat16, 32>;

// y = factor * x + z, with z widened as it is loaded. AMD adds two vectors so too, with a factor of one.
inline void axpy(const bfloat16* __restrict x, const bfloat16* __restrict z, bfloat16* __restrict y, float factor,
                 int count) {
  const Halves factors = aie::broadcast<bfloat16, 16>(factor);
#pragma clang loop min_iteration_count(16)
  for (const bfloat16* end = x + count; x < end; x += 16, z += 16, y += 16) {
    aie::store_v(y, aie::mac(Sums(aie::load_v<16>(z)), aie::load_v<16>(x), factors).to_vector<bfloat16>());
  }
}

inline void multiply(const bfloat16* __restrict x, const bfloat16* __restrict z, bfloat16* __restrict y, int count) {
#pragma clang loop min_iteration_count(16)
  for (const bfloat16* end = x + count; x < end; x += 16, z += 16, y += 16) {
    aie::store_v(y, aie::mul(aie::load_v<16>(x), aie::load_v<16>(z)).to_vector<bfloat16>());
  }
}

inline void relu(const bfloat16* __restrict x, bfloat16* __restrict y, int count) {
  const Pair zeros = aie::zeros<bfloat16, 32>();
#pragma clang loop min_iteration_count(16)
  for (const bfloat16* end = x + count; x < end; x += 32, y += 32) aie::store_v(y, aie::max(aie::load_v<32>(x), zeros));
}

inline void narrow(const float* __restrict x, bfloat16* __restrict y, int count) {
#pragma clang loop min_iteration_count(8)
  for (const float* end = x + count; x < end; x += 16, y += 16) {
    aie::store_v(y, Sums(aie::load_v<16>(x)).to_vector<bfloat16>());
  }
}

inline void sum(const int32* __restrict x, int32* __restrict y, int count) {
  auto total = aie::zeros<int32, 16>();
#pragma clang loop min_iteration_count(8)
  for (const int32* end = x + count; x < end; x += 16) total = aie::add(total, aie::load_v<16>(x));
  *y = aie::reduce_add(total);
}

inline void relu_by_max(const float* __restrict x, float* __restrict y, int count) {
  const Floats zeros = aie::zeros<float, 16>();
  for (const float* end = x + count; x < end; x += 16, y += 16) aie::store_v(y, aie::max(aie::load_v<16>(x), zeros));
}

// As integers, the negative floats but -0 and the NaNs are those that lie below minus infinity once one is taken off.
inline void relu_by_select(const int32* __restrict x, int32* __restrict y, int count) {
  const auto zeros = aie::zeros<int32, 16>();
#pragma clang loop min_iteration_count(4)
  for (const int32* end = x + count; x < end; x += 16, y += 16) {
    const auto bits = aie::load_v<16>(x);
    aie::store_v(y, aie::select(bits, zeros, aie::lt(aie::sub(bits, 1), int32(0xff800000))));
  }
}

template <unsigned N>
inline aie::vector<float, N> times(const aie::vector<float, N>& a, const aie::vector<float, N>& b) {
  return aie::mul(a, b).template to_vector<float>();
}

// A core has no scalar root. This is one of Newton's steps, from a guess that is made of the bits.
inline Floats inverse_root(float square) {
  const Floats half = aie::broadcast<float, 16>(0.5f * square);
  Floats root = aie::broadcast<int32, 16>(0x5f3759df - (__builtin_bit_cast(int32, square) >> 1)).cast_to<float>();
  return times(root, aie::sub(1.5f, times(half, times(root, root))));
}

// Three passes, of two vectors an iteration: the mean, the variance about it, and the scaling.
inline void layer_norm(const float* __restrict x, float* __restrict y, int count) {
  Sums total = aie::zeros<accfloat, 16>(), squares = total;
  for (int i = 0; i < count; i += 32)
    total = aie::add(aie::add(total, aie::load_v<16>(x + i)), aie::load_v<16>(x + i + 16));
  const Floats mean = aie::broadcast<float, 16>(aie::reduce_add(total.to_vector<float>()) / count);
  for (int i = 0; i < count; i += 32) {
#pragma unroll
    for (int k = 0; k < 32; k += 16) {
      const Floats centred = aie::sub(aie::load_v<16>(x + i + k), mean);
      squares = aie::mac(squares, centred, centred);
    }
  }
  const Floats scale = inverse_root(aie::reduce_add(squares.to_vector<float>()) / count + 1e-5f);
  for (int i = 0; i < count; i += 32) {
#pragma unroll
    for (int k = 0; k < 32; k += 16) aie::store_v(y + i + k, times(aie::sub(aie::load_v<16>(x + i + k), mean), scale));
  }
}

// A float as three bfloat16s, of which the two larger share a register.
struct Cut {
  explicit Cut(const Sums& whole) {
    const Halves ones = aie::broadcast<bfloat16, 16>(1.0f);
    high = whole.to_vector<bfloat16>();
    const Sums rest = aie::msc(whole, high, ones);
    middle = rest.to_vector<bfloat16>();
    low = aie::msc(rest, middle, ones).to_vector<bfloat16>();
    larger = aie::concat(high, middle);
  }

  Halves high, middle, low;
  Pair larger;
};

// The six largest products of pieces, two to an instruction.
inline Sums times(const Cut& a, const Cut& b) {
  const Sums most = mul_elem_16_2(a.larger, aie::concat(b.high, b.high));
  const Sums more = mac_elem_16_2(a.larger, aie::concat(b.middle, b.middle), most);
  return mac_elem_16_2(aie::concat(a.high, a.low), aie::concat(b.low, b.high), more);
}

inline Sums all(float value) { return Sums(aie::broadcast<float, 16>(value)); }
inline Sums across(const Sums& sums) { return all(aie::reduce_add(sums.to_vector<float>())); }

// The same three passes with no `aie::mul`, of four vectors an iteration, then two, and then one.
inline void layer_norm_by_pieces(const float* __restrict x, float* __restrict y, int count) {
  const Cut share(Sums(aie::to_float(aie::broadcast<int32, 16>(0x80000000u / count), 31)));
  const Sums none = aie::zeros<accfloat, 16>();
  const float* end = x + count;
  Sums totals[4] = {none, none, none, none};
#pragma clang loop min_iteration_count(2)
  for (const float* p = x; p < end; p += 64) {
#pragma unroll
    for (int k = 0; k < 4; ++k) totals[k] = aie::add(totals[k], aie::load_v<16>(p + 16 * k));
  }
  const Sums total = aie::add(aie::add(totals[0], totals[1]), aie::add(totals[2], totals[3]));
  const Sums mean = times(Cut(across(total)), share);
  const auto centred = [&](const float* p) { return Cut(aie::sub(Sums(aie::load_v<16>(p)), mean)); };
  Sums squares[2] = {none, none}, crosses[2] = {none, none};
#pragma clang loop min_iteration_count(4)
  for (const float* p = x; p < end; p += 32) {
#pragma unroll
    for (int k = 0; k < 2; ++k) {
      const Cut d = centred(p + 16 * k);
      squares[k] = mac_elem_16_2(d.larger, d.larger, squares[k]);
      crosses[k] = mac_elem_16_2(aie::concat(d.high, d.high), aie::concat(d.middle, d.low), crosses[k]);
    }
  }
  const Sums cross = aie::add(crosses[0], crosses[1]);
  const Sums spread = aie::add(aie::add(squares[0], squares[1]), aie::add(cross, cross));
  const Sums variance = aie::add(times(Cut(across(spread)), share), all(1e-5f));
  const auto bits = variance.to_vector<float>().cast_to<int32>();
  const Cut half(Sums(aie::sub(bits, 1 << 23).cast_to<float>()));
  Cut root(Sums(aie::sub(0x5f3759df, aie::downshift(bits, 1)).cast_to<float>()));
#pragma unroll
  for (int step = 0; step < 3; ++step) {
    root = Cut(times(root, Cut(aie::sub(all(1.5f), times(half, Cut(times(root, root)))))));
  }
#pragma clang loop min_iteration_count(8)
  for (; x < end; x += 16, y += 16) aie::store_v(y, times(centred(x), root).to_vector<float>());
}

// The three forms of AMD's 2^x, from the first: Horner's rule and then a product with 2^k; the same with k added to
// the exponent; and Estrin's scheme.
enum class Exp2 { scaled, added, estrin };

template <Exp2 form>
__attribute__((noinline)) aie::vector<float, 32> exp2(aie::vector<float, 32> x) {
  const auto all = [](float value) { return aie::broadcast<float, 32>(value); };
  x = aie::max(x, all(-111.0f));
  const auto overflows = aie::ge(x, all(128.0f));
  x = aie::min(x, all(127.999f));
  // A sum with this constant is a whole number, which its low bits hold.
  const auto large = all(0x1.8p23f), shifted = aie::add(x, large), nearest = aie::sub(shifted, large);
  const auto is_above = aie::lt(x, nearest);
  const auto k = aie::sub(aie::sub(shifted.template cast_to<int32>(), large.template cast_to<int32>()),
                          aie::select(0, 1, is_above));
  const auto f = aie::sub(x, aie::sub(nearest, aie::select(0.0f, 1.0f, is_above)));
  constexpr float terms[] = {1.0f, 0.6931472f, 0.2402265f, 0.0555041f, 0.0096181f, 0.0013334f};  // Taylor's
  auto p = all(terms[5]);
  if constexpr (form == Exp2::estrin) {
    const auto plus_product = [](const auto& sum, const auto& a, const auto& b) {
      return aie::mac(aie::accum<accfloat, 32>(sum), a, b).template to_vector<float>();
    };
    const auto line = [&](int first) { return plus_product(all(terms[first]), f, all(terms[first + 1])); };
    const auto square = times(f, f), low = line(0), middle = line(2), high = line(4), fourth = times(square, square);
    p = plus_product(plus_product(low, square, middle), fourth, high);
  } else {
#pragma unroll
    for (int n = 4; n >= 0; --n) p = aie::add(times(p, f), terms[n]);
  }
  if constexpr (form == Exp2::scaled) {
    p = times(p, aie::upshift(aie::add(k, 127), 23).template cast_to<float>());
  } else {
    p = aie::add(p.template cast_to<int32>(), aie::upshift(k, 23)).template cast_to<float>();
  }
  return aie::select(p, all(__builtin_inff()), overflows);
}

template <Exp2 form>
inline void exp2(const float* __restrict x, float* __restrict y, int count) {
  for (const float* end = x + count; x < end; x += 32, y += 32) aie::store_v(y, exp2<form>(aie::load_v<32>(x)));
}

}  // namespace traced
