// What the vendor's compiler declares by itself, as far as simple kernels written for it need.
#pragma once

#include "accum.hpp"

#define restrict __restrict

// Hints to the Chess compiler. Peano accepts and ignores them, and so does the cycle model.
#define chess_flatten_loop
#define chess_loop_count(...)
#define chess_loop_range(...)
#define chess_prepare_for_pipelining
#define chess_storage(...)
#define chess_unroll_loop(...)

namespace aie_sim {

// A compiler's vector type. Unlike the stand-in's aie::vector it is laid out as memory is, so a pointer can be cast.
template <Element T, unsigned N>
struct alignas(32) Native {
  Native() = default;
  AIE_SIM_FUNCTION Native(const aie::vector<T, N>& v) {
    write_elements<T>(elements, Access::lanes(v));
    log.native = Access::origin(v);
  }
  AIE_SIM_FUNCTION operator aie::vector<T, N>() const {
    return Access::make<aie::vector<T, N>>(read_elements<T, N>(elements), log.native);
  }

  T elements[N];
};

template <auto F, typename T, unsigned N>
AIE_SIM_FUNCTION Native<T, N> choose(const Native<T, N>& a, const Native<T, N>& b) {
  constexpr Work work{OneOf<T, float> ? Operation::float_choice : Operation::lanewise, 1, N};
  const Lanes<N> chosen = each<F>(read_elements<T, N>(a.elements), read_elements<T, N>(b.elements));
  return Access::make<aie::vector<T, N>>(chosen, issue<work, F>(log.native));
}

template <typename T, unsigned N>
AIE_SIM_FUNCTION Native<T, N> max(const Native<T, N>& a, const Native<T, N>& b) {
  return choose<larger<T>>(a, b);
}

template <typename T, unsigned N>
AIE_SIM_FUNCTION Native<T, N> min(const Native<T, N>& a, const Native<T, N>& b) {
  return choose<smaller<T>>(a, b);
}

}  // namespace aie_sim

using v32bfloat16 = aie_sim::Native<bfloat16, 32>;
using v16float = aie_sim::Native<float, 16>;
using v64int8 = aie_sim::Native<int8, 64>;
using v32int16 = aie_sim::Native<int16, 32>;
using v16int32 = aie_sim::Native<int32, 16>;

inline v32bfloat16 broadcast_zero_bfloat16() { return {}; }
inline v16float broadcast_zero_float() { return {}; }

using v16accfloat = aie::accum<accfloat, 16>;

namespace aie_sim {

// Lane i gains the products of lanes i and of lanes 16 + i.
AIE_SIM_FUNCTION v16accfloat mac_elem_16_2(const aie::vector<bfloat16, 32>& a, const aie::vector<bfloat16, 32>& b,
                                           const v16accfloat& total) {
  const Lanes<32>&x = Access::lanes(a), &y = Access::lanes(b);
  const Lanes<16> sum = each<bfloat16_mac_of_two>(Access::lanes(total), x.low, y.low, x.high, y.high);
  return result<v16accfloat, Work{Operation::bfloat16_product, 1, 16}, bfloat16_mac_of_two>(sum, a, b, total);
}

AIE_SIM_FUNCTION v16accfloat mul_elem_16_2(const aie::vector<bfloat16, 32>& a, const aie::vector<bfloat16, 32>& b) {
  const Lanes<32>&x = Access::lanes(a), &y = Access::lanes(b);
  const Lanes<16> sum = each<bfloat16_products>(x.low, y.low, x.high, y.high);
  return result<v16accfloat, Work{Operation::bfloat16_product, 1, 16}, bfloat16_mac_of_two>(sum, a, b);
}

}  // namespace aie_sim

using aie_sim::mac_elem_16_2, aie_sim::mul_elem_16_2;

// These mark the chip's trace, which the simulator lacks.
inline void event0() {}
inline void event1() {}

inline bfloat16& operator+=(bfloat16& a, float b) { return a = a + b; }
inline bfloat16& operator-=(bfloat16& a, float b) { return a = a - b; }
inline bfloat16& operator*=(bfloat16& a, float b) { return a = a * b; }
