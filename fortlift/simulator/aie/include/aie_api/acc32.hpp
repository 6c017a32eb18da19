// Accumulators of 32-bit integers, and the products of narrow integers that go into them.
#pragma once

#include "accum.hpp"

namespace aie_sim {

AIE_SIM_FUNCTION Chunk low_product(Chunk a, Chunk b) { return a * b; }

}  // namespace aie_sim

namespace aie {

template <unsigned N>
class accum<acc32, N> {
 public:
  using value_type = acc32;

  accum() = default;

  template <aie_sim::Integer T>
  AIE_SIM_FUNCTION explicit accum(const vector<T, N>& v, int shift = 0)
      : lanes_(aie_sim::each_by<aie_sim::shift_up_plainly<int32>>(shift, aie_sim::Access::lanes(v))) {
    aie_sim::charge<aie_sim::Slots{.move = aie_sim::registers<T, N>}>();
  }

  AIE_SIM_FUNCTION static constexpr unsigned size() { return N; }

  template <aie_sim::Integer T>
  AIE_SIM_FUNCTION void from_vector(const vector<T, N>& v, int shift = 0) {
    *this = accum(v, shift);
  }

  // Shifts down, rounds and saturates, as the core's modes say.
  template <aie_sim::Integer T>
  AIE_SIM_FUNCTION vector<T, N> to_vector(int shift = 0) const {
    using namespace aie_sim;
    charge<Slots{.move = registers<T, N>}>();
    if (modes_are_plain()) {
      return Access::make<vector<T, N>>(each<wrap<T>>(each_by<shift_down_plainly<int32>>(shift, lanes_)));
    }
    const Lanes<N> even = each_by<widen<int32, false>>(0, lanes_), odd = each_by<widen<int32, true>>(0, lanes_);
    return Access::make<vector<T, N>>(narrow<T>(even, odd, shift, core.rounding, core.saturation));
  }

 private:
  friend aie_sim::Access;
  AIE_SIM_FUNCTION explicit accum(const aie_sim::Lanes<N>& lanes) : lanes_(lanes) {}

  aie_sim::Lanes<N> lanes_;
};

template <aie_sim::Integer A, aie_sim::Integer B, unsigned N>
  requires(sizeof(A) < 4 && sizeof(B) < 4)
AIE_SIM_FUNCTION accum<acc32, N> mul(const vector<A, N>& a, const vector<B, N>& b) {
  using namespace aie_sim;
  charge<Slots{.vector = (N + 31) / 32}, N>();
  return Access::make<accum<acc32, N>>(each<low_product>(Access::lanes(a), Access::lanes(b)));
}

template <aie_sim::Integer T, unsigned N>
  requires(sizeof(T) < 4)
AIE_SIM_FUNCTION accum<acc32, N> mul(const vector<T, N>& a, T b) {
  return mul(a, aie_sim::invariant<N>(b));
}

template <aie_sim::Integer T, unsigned N>
  requires(sizeof(T) < 4)
AIE_SIM_FUNCTION accum<acc32, N> mul(T a, const vector<T, N>& b) {
  return mul(b, a);
}

}  // namespace aie
