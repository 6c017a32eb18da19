// aie::accum, and what goes through one: products and shifts.
#pragma once

#include "vector.hpp"

namespace aie_sim {

// An accumulator of 64-bit lanes is held as its even lanes and its odd lanes, which is how hosts multiply.
template <Integer T, bool odd>
AIE_SIM_FUNCTION Chunk widen(int shift, Chunk a) {
  const Pairs word = odd ? Pairs(a) >> 32 : Pairs(a) & 0xffffffff;
  return Chunk((is_signed<T> ? (word ^ sign_bit) - sign_bit : word) << shift);
}

AIE_SIM_FUNCTION Chunk wide_sum(Chunk a, Chunk b) { return Chunk(Pairs(a) + Pairs(b)); }
AIE_SIM_FUNCTION Chunk wide_difference(Chunk a, Chunk b) { return Chunk(Pairs(a) - Pairs(b)); }

AIE_SIM_FUNCTION Pairs even_product(Chunk a, Chunk b) {
#if defined(__AVX2__)
  return Pairs(__builtin_ia32_pmuludq256(Signed(a), Signed(b)));
#elif defined(__SSE2__)
  return Pairs(__builtin_ia32_pmuludq128(Signed(a), Signed(b)));
#else
  return (Pairs(a) & 0xffffffff) * (Pairs(b) & 0xffffffff);
#endif
}

template <Integer A, Integer B, bool odd>
AIE_SIM_FUNCTION Chunk wide_product(Chunk a, Chunk b) {
  // Read as unsigned, a negative operand is 2^32 too large.
  Chunk surplus = {};
  if constexpr (is_signed<A>) surplus += b & Chunk(Signed(a) >> 31);
  if constexpr (is_signed<B>) surplus += a & Chunk(Signed(b) >> 31);
  if constexpr (odd) {
    return Chunk(even_product(Chunk(Pairs(a) >> 32), Chunk(Pairs(b) >> 32)) - (Pairs(surplus) & ~0xffffffffull));
  } else {
    return Chunk(even_product(a, b) - (Pairs(surplus) << 32));
  }
}

// Narrowing in the modes of a reset: round down and wrap.
template <Integer T>
AIE_SIM_FUNCTION Chunk narrow_plainly(int shift, Chunk even, Chunk odd) {
  const int first = shift < 32 ? shift : 32;
  const Chunk low = Chunk(Pairs(even) >> first), high = Chunk(Pairs(odd) << (32 - first));
#ifdef __AVX2__
  const Chunk words = __builtin_shufflevector(low, high, 0, 9, 2, 11, 4, 13, 6, 15);
#else
  const Chunk words = Chunk((Pairs(low) & 0xffffffff) | (Pairs(high) & ~0xffffffffull));
#endif
  return wrap<T>(Chunk(Signed(words) >> (shift - first)));
}

template <Integer T>
AIE_SIM_FUNCTION Chunk shift_up_plainly(int shift, Chunk a) {
  return shift < 32 ? wrap<T>(a << shift) : Chunk{};
}

template <Integer T>
AIE_SIM_FUNCTION Chunk shift_down_plainly(int shift, Chunk a) {
  if constexpr (is_signed<T>) {
    return Chunk(Signed(a) >> (shift < 32 ? shift : 31));
  } else {
    return shift < 32 ? a >> shift : Chunk{};
  }
}

AIE_SIM_FUNCTION bool modes_are_plain() { return __builtin_expect((core.rounding | core.saturation) == 0, true); }

// Narrowing in any modes.
template <Integer T, unsigned N>
AIE_SIM_ROUTINE __attribute__((cold)) Lanes<N> narrow(Lanes<N> even, Lanes<N> odd, int shift, int rounding,
                                                      int saturation) {
  const int64_t highest = (int64_t{1} << (8 * sizeof(T) - is_signed<T>)) - 1;
  const int64_t lowest = is_signed<T> ? -highest - (saturation != int(aie::saturation_mode::symmetric)) : 0;
  const uint64_t unit = uint64_t{1} << shift;
  Lanes<N> result = {};
  for (unsigned i = 0; i < N; ++i) {
    const Lanes<N>& half = i % 2 ? odd : even;
    const int64_t wide = uint64_t{lane(half, i | 1)} << 32 | lane(half, i & ~1u);
    int64_t value = wide >> shift;
    value += rounds_up(aie::rounding_mode(rounding), wide < 0, value & 1, wide & (unit - 1), unit / 2);
    if (saturation) value = value < lowest ? lowest : value > highest ? highest : value;
    set_lane(result, i, T(value));
  }
  return result;
}

template <Integer T, unsigned N>
AIE_SIM_ROUTINE __attribute__((cold)) Lanes<N> shift(Lanes<N> a, int up, int down, int rounding, int saturation) {
  return narrow<T>(each_by<widen<T, false>>(up, a), each_by<widen<T, true>>(up, a), down, rounding, saturation);
}

// An accumulator operation covers 16 lanes.
template <unsigned N>
constexpr unsigned passes = (N + 15) / 16;

}  // namespace aie_sim

namespace aie {

constexpr int max_shift = 59;

template <aie_sim::OneOf<acc32, acc64, accfloat> Tag, unsigned N>
class accum;

template <unsigned N>
class accum<accfloat, N> {
 public:
  using value_type = accfloat;

  accum() = default;

  template <aie_sim::Real T>
  AIE_SIM_FUNCTION explicit accum(const vector<T, N>& v)
      : lanes_(aie_sim::Access::lanes(v)), origin_(aie_sim::Access::origin(v)) {
    using namespace aie_sim;
    if constexpr (sizeof(T) == 2) {
      origin_ = issue<Work{Operation::widen_bfloat16, passes<N>}>(origin_);
      lanes_ = each<from_bfloat16>(lanes_);
    }
  }

  AIE_SIM_FUNCTION static constexpr unsigned size() { return N; }

  template <aie_sim::Real T>
  AIE_SIM_FUNCTION void from_vector(const vector<T, N>& v) {
    *this = accum(v);
  }

  template <aie_sim::Real T = float>
  AIE_SIM_FUNCTION vector<T, N> to_vector() const {
    using namespace aie_sim;
    if constexpr (sizeof(T) == 2) {
      constexpr Work work{Operation::narrow_bfloat16, passes<N>};
      return result<vector<T, N>, work>(to_bfloat16(lanes_, rounding_mode(core.rounding)), *this);
    } else {
      return Access::make<vector<T, N>>(lanes_, origin_);
    }
  }

  template <aie_sim::Real T>
  AIE_SIM_FUNCTION operator vector<T, N>() const {
    return to_vector<T>();
  }

  // The same register, read as integers.
  template <aie_sim::OneOf<acc32> To>
  AIE_SIM_FUNCTION accum<To, N> cast_to() const {
    return aie_sim::Access::make<accum<To, N>>(lanes_, origin_);
  }

 private:
  friend aie_sim::Access;
  AIE_SIM_FUNCTION accum(const aie_sim::Lanes<N>& lanes, aie_sim::Origin origin) : lanes_(lanes), origin_(origin) {}

  aie_sim::Lanes<N> lanes_;
  aie_sim::Origin origin_ = 0;
};

template <unsigned N>
class accum<acc64, N> {
 public:
  using value_type = acc64;

  accum() = default;

  template <aie_sim::Integer T>
  AIE_SIM_FUNCTION explicit accum(const vector<T, N>& v, int shift = 0) {
    using namespace aie_sim;
    origin_ = issue<Work{Operation::widen_to_64, passes<N>}>(Access::origin(v), shift);
    lanes_ = {each_by<widen<T, false>>(shift, Access::lanes(v)), each_by<widen<T, true>>(shift, Access::lanes(v))};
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
    const Origin origin = issue<Work{Operation::narrow, passes<N>}, wrap<T>>(origin_, shift);
    if (modes_are_plain()) {
      return Access::make<vector<T, N>>(each_by<narrow_plainly<T>>(shift, lanes_.low, lanes_.high), origin);
    }
    return Access::make<vector<T, N>>(narrow<T>(lanes_.low, lanes_.high, shift, core.rounding, core.saturation),
                                      origin);
  }

 private:
  friend aie_sim::Access;
  AIE_SIM_FUNCTION accum(const aie_sim::Lanes<2 * N>& lanes, aie_sim::Origin origin) : lanes_(lanes), origin_(origin) {}

  aie_sim::Lanes<2 * N> lanes_;  // the even lanes, then the odd ones
  aie_sim::Origin origin_ = 0;
};

}  // namespace aie

namespace aie_sim {

AIE_SIM_FUNCTION Chunk low_product(Chunk a, Chunk b) { return a * b; }

template <typename A, typename B>
concept Factors = (Integer<A> && Integer<B>) || (Real<A> && OneOf<A, B>);

// The kind of accumulator that a product goes into.
template <typename A, typename B>
auto product_tag() {
  if constexpr (Real<A>) {
    return accfloat{};
  } else if constexpr (sizeof(A) == 4 || sizeof(B) == 4) {
    return acc64{};
  } else {
    return acc32{};
  }
}

template <typename A, typename B, unsigned N>
using Product = aie::accum<decltype(product_tag<A, B>()), N>;

template <bool subtract, typename Tag>
constexpr auto accumulation = OneOf<Tag, acc64>   ? (subtract ? wide_difference : wide_sum)
                              : OneOf<Tag, acc32> ? (subtract ? difference<int32> : sum<int32>)
                                                  : (subtract ? float_difference : float_sum);

template <typename A, typename B, unsigned N>
AIE_SIM_FUNCTION auto lanes_of_product(const Lanes<N>& x, const Lanes<N>& y) {
  if constexpr (OneOf<A, float>) {
    return float_product(x, y);
  } else if constexpr (OneOf<A, bfloat16>) {
    return each<bfloat16_product>(x, y);
  } else if constexpr (sizeof(A) == 4 || sizeof(B) == 4) {
    return Lanes<2 * N>{each<wide_product<A, B, false>>(x, y), each<wide_product<A, B, true>>(x, y)};
  } else {
    return each<low_product>(x, y);
  }
}

// The log wants the wider factor first.
template <bool subtract, typename A, typename B, unsigned N>
AIE_SIM_FUNCTION Origin issue_product(const aie::vector<A, N>& a, const aie::vector<B, N>& b, Origin total) {
  constexpr Work work = OneOf<A, float>                    ? Work{Operation::float_product, passes<N>, N}
                        : OneOf<A, bfloat16>               ? Work{Operation::bfloat16_product, passes<N>, N}
                        : sizeof(A) == 4 && sizeof(B) == 4 ? Work{Operation::word_product, passes<N>, N}
                        : sizeof(A) == 4 || sizeof(B) == 4 ? Work{Operation::mixed_product, passes<N>, N}
                                                           : Work{Operation::narrow_product, (N + 31) / 32, N};
  const Origin x = Access::origin(a), y = Access::origin(b);
  return sizeof(A) < sizeof(B) ? issue<work, subtract>(y, x, total) : issue<work, subtract>(x, y, total);
}

// A real product joins the total within its last instruction, and is not rounded first.
template <bool subtract, typename A, typename B, unsigned N>
  requires Factors<A, B>
AIE_SIM_FUNCTION Product<A, B, N> add_product(const Product<A, B, N>& total, const aie::vector<A, N>& a,
                                              const aie::vector<B, N>& b) {
  using Sum = Product<A, B, N>;
  const Origin origin = issue_product<subtract>(a, b, Access::origin(total));
  const auto& sum = Access::lanes(total);
  const Lanes<N>&x = Access::lanes(a), &y = Access::lanes(b);
  if constexpr (OneOf<A, float>) {
    return Access::make<Sum>(float_mac(sum, subtract ? each<negated<float>>(x) : x, y), origin);
  } else if constexpr (OneOf<A, bfloat16>) {
    return Access::make<Sum>(each<bfloat16_mac<subtract>>(sum, x, y), origin);
  } else {
    constexpr auto F = accumulation<subtract, typename Sum::value_type>;
    return Access::make<Sum>(each<F>(sum, lanes_of_product<A, B>(x, y)), origin);
  }
}

// A factor may be one scalar for all lanes.
template <unsigned N, Element T>
AIE_SIM_FUNCTION aie::vector<T, N> factor(T scalar) {
  return aie::broadcast<T, N>(scalar);
}

template <unsigned N, Element T>
AIE_SIM_FUNCTION const aie::vector<T, N>& factor(const aie::vector<T, N>& lanes) {
  return lanes;
}

template <bool subtract, typename Tag, unsigned N>
AIE_SIM_FUNCTION aie::accum<Tag, N> accumulate(const aie::accum<Tag, N>& a, const aie::accum<Tag, N>& b) {
  constexpr auto F = accumulation<subtract, Tag>;
  constexpr Work work{OneOf<Tag, accfloat> ? Operation::float_add : Operation::integer_add,
                      OneOf<Tag, acc32> ? (N + 31) / 32 : passes<N>, N};
  return result<aie::accum<Tag, N>, work, F>(each<F>(Access::lanes(a), Access::lanes(b)), a, b);
}

// A shift has one count for all lanes. It is a trip into an accumulator and back.
template <typename T, unsigned N>
AIE_SIM_FUNCTION Origin issue_shift(const aie::vector<T, N>& v, unsigned up, unsigned down) {
  constexpr Operation widening = sizeof(T) == 4 ? Operation::widen_to_64 : Operation::widen_to_32;
  const Origin wide = issue<Work{widening, registers<T, N>, N}, wrap<T>>(Access::origin(v), up);
  return issue<Work{Operation::narrow, registers<T, N>}, wrap<T>>(wide, down);
}

}  // namespace aie_sim

namespace aie {

template <aie_sim::OneOf<acc32, acc64, accfloat> Tag, unsigned N = 16>
AIE_SIM_FUNCTION accum<Tag, N> zeros() {
  using namespace aie_sim;
  return result<accum<Tag, N>, Work{Operation::clear, passes<N>}>(Access::lanes(accum<Tag, N>{}));
}

template <typename Tag, unsigned N>
AIE_SIM_FUNCTION accum<Tag, N> add(const accum<Tag, N>& a, const accum<Tag, N>& b) {
  return aie_sim::accumulate<false>(a, b);
}

template <typename Tag, unsigned N>
AIE_SIM_FUNCTION accum<Tag, N> sub(const accum<Tag, N>& a, const accum<Tag, N>& b) {
  return aie_sim::accumulate<true>(a, b);
}

template <typename Tag, typename T, unsigned N>
AIE_SIM_FUNCTION accum<Tag, N> add(const accum<Tag, N>& a, const vector<T, N>& v) {
  return add(a, accum<Tag, N>(v));
}

template <typename Tag, typename T, unsigned N>
AIE_SIM_FUNCTION accum<Tag, N> sub(const accum<Tag, N>& a, const vector<T, N>& v) {
  return sub(a, accum<Tag, N>(v));
}

template <typename A, typename B, unsigned N>
  requires aie_sim::Factors<A, B>
AIE_SIM_FUNCTION aie_sim::Product<A, B, N> mul(const vector<A, N>& a, const vector<B, N>& b) {
  using namespace aie_sim;
  const Origin origin = issue_product<false>(a, b, 0);
  return Access::make<Product<A, B, N>>(lanes_of_product<A, B>(Access::lanes(a), Access::lanes(b)), origin);
}

template <typename A, aie_sim::Element B, unsigned N>
  requires aie_sim::Factors<A, B>
AIE_SIM_FUNCTION aie_sim::Product<A, B, N> mul(const vector<A, N>& a, B b) {
  return mul(a, broadcast<B, N>(b));
}

template <aie_sim::Element A, typename B, unsigned N>
  requires aie_sim::Factors<A, B>
AIE_SIM_FUNCTION aie_sim::Product<A, B, N> mul(A a, const vector<B, N>& b) {
  return mul(broadcast<A, N>(a), b);
}

template <typename Tag, unsigned N, typename A, typename B>
AIE_SIM_FUNCTION accum<Tag, N> mac(const accum<Tag, N>& total, const A& a, const B& b) {
  return aie_sim::add_product<false>(total, aie_sim::factor<N>(a), aie_sim::factor<N>(b));
}

template <typename Tag, unsigned N, typename A, typename B>
AIE_SIM_FUNCTION accum<Tag, N> msc(const accum<Tag, N>& total, const A& a, const B& b) {
  return aie_sim::add_product<true>(total, aie_sim::factor<N>(a), aie_sim::factor<N>(b));
}

// The core's modes apply to a shift, since it ends by narrowing.
template <aie_sim::Integer T, unsigned N>
AIE_SIM_FUNCTION vector<T, N> upshift(const vector<T, N>& v, unsigned count) {
  using namespace aie_sim;
  const Origin origin = issue_shift(v, count, 0);
  const Lanes<N>& lanes = Access::lanes(v);
  if (modes_are_plain()) return Access::make<vector<T, N>>(each_by<shift_up_plainly<T>>(count, lanes), origin);
  return Access::make<vector<T, N>>(shift<T>(lanes, count, 0, core.rounding, core.saturation), origin);
}

template <aie_sim::Integer T, unsigned N>
AIE_SIM_FUNCTION vector<T, N> downshift(const vector<T, N>& v, unsigned count) {
  using namespace aie_sim;
  const Origin origin = issue_shift(v, 0, count);
  const Lanes<N>& lanes = Access::lanes(v);
  if (modes_are_plain()) return Access::make<vector<T, N>>(each_by<shift_down_plainly<T>>(count, lanes), origin);
  return Access::make<vector<T, N>>(shift<T>(lanes, 0, count, core.rounding, core.saturation), origin);
}

template <aie_sim::Integer T, unsigned N>
AIE_SIM_FUNCTION vector<T, N> logical_downshift(const vector<T, N>& v, unsigned count) {
  if constexpr (sizeof(T) == 4) {
    return vector_cast<T>(downshift(vector_cast<uint32>(v), count));
  } else if constexpr (sizeof(T) == 2) {
    return vector_cast<T>(downshift(vector_cast<uint16>(v), count));
  } else {
    return vector_cast<T>(downshift(vector_cast<uint8>(v), count));
  }
}

}  // namespace aie
