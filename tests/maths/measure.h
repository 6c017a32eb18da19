// Moves values of each type between memory and registers, with no work but the loads and stores.
#pragma once

#include "fortlift_fast.h"

namespace fl = fortlift::vector;
namespace fast = fortlift::fast;

constexpr int room = 5 * fl::lanes;  // words, for the largest value

// Calls `visit` with each vector or mask of a value, and its place.
template <typename T>
FORTLIFT_INLINE void each_part(T& value, auto visit) {
  constexpr int step = fl::lanes;
  if constexpr (requires { value.doubt; }) {
    each_part(value.value, visit);
    visit(value.doubt, 4 * step - 1);
  } else if constexpr (requires { value.second; }) {
    each_part(value.first, visit);
    visit(value.second.bits.limb[0], 2 * step), visit(value.second.bits.limb[1], 3 * step);
  } else if constexpr (requires { value.whole; }) {
    each_part(value.whole, visit);
    visit(value.reciprocal, 4 * step);
  } else if constexpr (requires { value.bits.limb; }) {
    visit(value.bits.limb[0], 0), visit(value.bits.limb[1], step);
  } else if constexpr (requires { value.negative; }) {
    visit(value.high, 0), visit(value.low, step), visit(value.exponent, 2 * step), visit(value.negative, 3 * step);
  } else if constexpr (requires { value.fraction; }) {
    visit(value.fraction, 0), visit(value.exponent, step);
  } else if constexpr (requires { value.low_twice; }) {
    visit(value.high_and_middle, 0), visit(value.low_twice, step);
  } else if constexpr (requires { value.twice; }) {
    visit(value.twice[0], 0), visit(value.twice[1], step), visit(value.twice[2], 2 * step);
    visit(value.high_and_middle, 3 * step);
  } else {
    visit(value, 0);
  }
}

template <typename T>
FORTLIFT_INLINE T taken(const int32_t* from) {
  T value;
  each_part(value, [&]<typename Part>(Part& part, int place) __attribute__((always_inline)) {
    if constexpr (__is_same(Part, fl::mask)) {
      part = fl::mask::from_uint32(from[place]);
    } else {
      part = aie::load_v<Part::size()>(reinterpret_cast<const typename Part::value_type*>(from + place));
    }
  });
  return value;
}

template <typename T>
FORTLIFT_INLINE void put(int32_t* to, T value) {
  each_part(value, [&]<typename Part>(Part& part, int place) __attribute__((always_inline)) {
    if constexpr (__is_same(Part, fl::mask)) {
      to[place] = part.to_uint32();
    } else {
      aie::store_v(reinterpret_cast<typename Part::value_type*>(to + place), part);
    }
  });
}
