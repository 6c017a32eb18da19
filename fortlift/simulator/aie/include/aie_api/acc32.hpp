// Accumulators of 32-bit integers, into which the products of narrow integers go.
#pragma once

#include "accum.hpp"

namespace aie {

template <unsigned N>
class accum<acc32, N> {
 public:
  using value_type = acc32;

  accum() = default;

  template <aie_sim::Integer T>
  AIE_SIM_FUNCTION explicit accum(const vector<T, N>& v, int shift = 0)
      : lanes_(
            aie_sim::each_by<aie_sim::shift_up_plainly<int32>>(sizeof(T) < 4 ? shift : 0, aie_sim::Access::lanes(v))) {
    using namespace aie_sim;
    origin_ = issue<Work{Operation::widen_to_32, passes<N>}, wrap<T>>(Access::origin(v), shift);
  }

  AIE_SIM_FUNCTION static constexpr unsigned size() { return N; }

  template <aie_sim::Integer T>
  AIE_SIM_FUNCTION void from_vector(const vector<T, N>& v, int shift = 0) {
    *this = accum(v, shift);
  }

  // Shifts down, rounds and saturates, as the core's modes say. To and from 32-bit lanes the API only casts, and so
  // ignores the shift.
  template <aie_sim::Integer T>
  AIE_SIM_FUNCTION vector<T, N> to_vector(int shift = 0) const {
    using namespace aie_sim;
    const Origin origin = issue<Work{Operation::narrow, registers<T, N>}, wrap<T>>(origin_, shift);
    if constexpr (sizeof(T) == 4) return Access::make<vector<T, N>>(lanes_, origin);
    if (modes_are_plain()) {
      return Access::make<vector<T, N>>(each<wrap<T>>(each_by<shift_down_plainly<int32>>(shift, lanes_)), origin);
    }
    const Lanes<N> even = each_by<widen<int32, false>>(0, lanes_), odd = each_by<widen<int32, true>>(0, lanes_);
    return Access::make<vector<T, N>>(narrow<T>(even, odd, shift, core.rounding, core.saturation), origin);
  }

 private:
  friend aie_sim::Access;
  AIE_SIM_FUNCTION accum(const aie_sim::Lanes<N>& lanes, aie_sim::Origin origin) : lanes_(lanes), origin_(origin) {}

  aie_sim::Lanes<N> lanes_;
  aie_sim::Origin origin_ = 0;
};

}  // namespace aie
