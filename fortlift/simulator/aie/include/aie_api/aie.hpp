// A stand-in for the part of AMD's AIE API that kernels use, as it behaves on aie2. It offers nothing that the real
// one lacks there, gives the chip's results rather than IEEE's, and logs each operation for the timing model.
#pragma once

#include "acc32.hpp"
#include "accum.hpp"
#include "intrinsics.hpp"
#include "mmul.hpp"

namespace aie_sim {

// An element-wise operation.
template <typename Result, auto F, Operation operation = Operation::lanewise, typename T, unsigned N,
          typename... Others>
AIE_SIM_FUNCTION Result apply(const aie::vector<T, N>& a, const Others&... others) {
  constexpr Work work{operation, registers<T, N>, N};
  return result<Result, work, F>(each<F>(Access::lanes(a), Access::lanes(others)...), a, others...);
}

// A core has no float instructions but those of its accumulators.
template <typename T>
constexpr Operation addition = OneOf<T, float> ? Operation::float_add : Operation::lanewise;
template <typename T>
constexpr Operation choice = OneOf<T, float> ? Operation::float_choice : Operation::lanewise;
template <typename T, Operation otherwise = Operation::compare>
constexpr Operation comparison = OneOf<T, float> ? Operation::float_compare : otherwise;

template <typename T, unsigned N, auto Function>
AIE_SIM_FUNCTION Origin issue_shuffle(Origin a, Origin b, unsigned count) {
  return issue<Work{Operation::shuffle, registers<T, N>}, Function>(a, b, count);
}

// The API gives two vectors as a std::pair, whose header is slow to compile.
template <typename Vector>
struct Pair {
  Vector first, second;
};

// Where lane i of two vectors side by side goes when they are zipped in runs of that length.
template <unsigned N>
AIE_SIM_FUNCTION constexpr unsigned zipped(unsigned i, unsigned run) {
  return i % N / run * 2 * run + i / N * run + i % run;
}

template <bool zip, unsigned N>
AIE_SIM_ROUTINE Lanes<2 * N> interleave_runs(const Lanes<2 * N>& both, unsigned run) {
  uint32_t from[2 * N], to[2 * N];
  write_lanes(from, both);
  for (unsigned i = 0; i < 2 * N; ++i) to[zip ? zipped<N>(i, run) : i] = from[zip ? i : zipped<N>(i, run)];
  return read_lanes<2 * N>(to);
}

// Runs of one lane, which part and join the words of 64-bit values, are worth doing in registers.
template <bool zip, unsigned N>
AIE_SIM_FUNCTION Lanes<2 * N> interleave_lanes(const Lanes<N>& a, const Lanes<N>& b) {
  if constexpr (N == chunk_lanes) {
    const Chunk i = lane_numbers();
    const Chunk first = zip ? i / 2 + i % 2 * N : 2 * i, second = first + (zip ? N / 2 : 1);
    return {{__builtin_shuffle(a.chunk, b.chunk, first)}, {__builtin_shuffle(a.chunk, b.chunk, second)}};
  } else if constexpr (zip) {
    return {interleave_lanes<zip>(a.low, b.low), interleave_lanes<zip>(a.high, b.high)};
  } else {
    const Lanes<N> x = interleave_lanes<zip>(a.low, a.high), y = interleave_lanes<zip>(b.low, b.high);
    return {{x.low, y.low}, {x.high, y.high}};
  }
}

template <bool zip, typename T, unsigned N>
AIE_SIM_FUNCTION Pair<aie::vector<T, N>> interleave(const aie::vector<T, N>& a, const aie::vector<T, N>& b,
                                                    unsigned run) {
  const Origin first = issue_shuffle<T, N, zip>(Access::origin(a), Access::origin(b), 2 * run);
  const Origin second = issue_shuffle<T, N, zip>(Access::origin(a), Access::origin(b), 2 * run + 1);
  const Lanes<N>& x = Access::lanes(a);
  const Lanes<N>& y = Access::lanes(b);
  const Lanes<2 * N> both = run == 1 ? interleave_lanes<zip>(x, y) : interleave_runs<zip, N>({x, y}, run);
  return {Access::make<aie::vector<T, N>>(both.low, first), Access::make<aie::vector<T, N>>(both.high, second)};
}

// Memory is reached 256 bits at a time.
template <typename T, unsigned N>
constexpr unsigned accesses = (sizeof(T) * N + 31) / 32;
template <typename T, unsigned N>
constexpr unsigned alignment = sizeof(T) * N < 32 ? 16 : 32;

}  // namespace aie_sim

namespace aie {

// Modes.

AIE_SIM_FUNCTION rounding_mode get_rounding() { return rounding_mode(aie_sim::core.rounding); }
AIE_SIM_FUNCTION saturation_mode get_saturation() { return saturation_mode(aie_sim::core.saturation); }

AIE_SIM_FUNCTION void set_rounding(rounding_mode mode) {
  aie_sim::issue<aie_sim::Work{aie_sim::Operation::set_mode}>();
  aie_sim::core.rounding = int(mode);
}

AIE_SIM_FUNCTION void set_saturation(saturation_mode mode) {
  aie_sim::issue<aie_sim::Work{aie_sim::Operation::set_mode}>();
  aie_sim::core.saturation = int(mode);
}

// Memory.

constexpr unsigned vector_decl_align = 32;

template <unsigned N, aie_sim::Element T>
AIE_SIM_FUNCTION vector<T, N> load_v(const T* address) {
  using namespace aie_sim;
  check_access(address, sizeof(T) * N, alignment<T, N>, false);
  return Access::make<vector<T, N>>(read_elements<T, N>(address),
                                    issue_access<Operation::load, accesses<T, N>>(address));
}

template <typename T, unsigned N>
AIE_SIM_FUNCTION T* store_v(T* address, const vector<T, N>& v) {
  using namespace aie_sim;
  check_access(address, sizeof(T) * N, alignment<T, N>, true);
  issue_access<Operation::store, accesses<T, N>>(address, Access::origin(v));
  write_elements<T>(address, Access::lanes(v));
  return address;
}

// These two load the aligned blocks around the elements, and shift or blend. The real ones hand the pointer as it is to
// those aligned accesses. LLVM 22 then takes its low bits for zeros, and the next access from the same base is wrong.

template <unsigned N, aie_sim::Element T>
AIE_SIM_FUNCTION vector<T, N> load_unaligned_v(const T* address, unsigned aligned_elements = 1) {
  using namespace aie_sim;
  check_access(address, sizeof(T) * N, sizeof(T) * aligned_elements, false);
  check_unaligned("load_unaligned_v", address, sizeof(T) * N, alignment<T, N>, false);
  const Origin blocks = issue_access<Operation::load, accesses<T, N> + 1>(address);
  return Access::make<vector<T, N>>(read_elements<T, N>(address), issue_shuffle<T, N, 'u'>(blocks, 0, 0));
}

template <typename T, unsigned N>
AIE_SIM_FUNCTION T* store_unaligned_v(T* address, const vector<T, N>& v, unsigned aligned_elements = 1) {
  using namespace aie_sim;
  constexpr unsigned blocks = accesses<T, N> + 1;
  check_access(address, sizeof(T) * N, sizeof(T) * aligned_elements, true);
  check_unaligned("store_unaligned_v", address, sizeof(T) * N, alignment<T, N>, true);
  const Origin turned = issue<Work{Operation::shuffle, 2}, 'u'>(Access::origin(v));
  const Origin blended =
      issue<Work{Operation::lanewise, 2}, blend>(turned, issue_access<Operation::load, blocks>(address));
  issue_access<Operation::store, blocks>(address, blended);
  write_elements<T>(address, Access::lanes(v));
  return address;
}

// Element-wise operations. Either operand may be a scalar of exactly the element type.

#define AIE_SIM_SCALAR_FIRST(name)                         \
  template <typename T, unsigned N>                        \
  AIE_SIM_FUNCTION auto name(T a, const vector<T, N>& b) { \
    return name(broadcast<T, N>(a), b);                    \
  }

#define AIE_SIM_SCALAR_EITHER(name)                        \
  AIE_SIM_SCALAR_FIRST(name)                               \
  template <typename T, unsigned N>                        \
  AIE_SIM_FUNCTION auto name(const vector<T, N>& a, T b) { \
    return name(a, broadcast<T, N>(b));                    \
  }

template <typename T, unsigned N>
AIE_SIM_FUNCTION vector<T, N> add(const vector<T, N>& a, const vector<T, N>& b) {
  if constexpr (aie_sim::OneOf<T, bfloat16>) {
    return add(accum<accfloat, N>(a), b);
  } else {
    return aie_sim::apply<vector<T, N>, aie_sim::sum<T>, aie_sim::addition<T>>(a, b);
  }
}

template <typename T, unsigned N>
AIE_SIM_FUNCTION vector<T, N> sub(const vector<T, N>& a, const vector<T, N>& b) {
  if constexpr (aie_sim::OneOf<T, bfloat16>) {
    return sub(accum<accfloat, N>(a), b);
  } else {
    return aie_sim::apply<vector<T, N>, aie_sim::difference<T>, aie_sim::addition<T>>(a, b);
  }
}

template <typename T, unsigned N>
  requires aie_sim::is_signed<T>
AIE_SIM_FUNCTION vector<T, N> neg(const vector<T, N>& a) {
  return aie_sim::apply<vector<T, N>, aie_sim::negated<T>, aie_sim::addition<T>>(a);
}

// Not for floats: some releases of the vendor's compiler get that one wrong.
template <aie_sim::Integer T, unsigned N>
AIE_SIM_FUNCTION vector<T, N> abs(const vector<T, N>& a) {
  return aie_sim::apply<vector<T, N>, aie_sim::magnitude<T>>(a);
}

template <typename T, unsigned N>
AIE_SIM_FUNCTION vector<T, N> min(const vector<T, N>& a, const vector<T, N>& b) {
  return aie_sim::apply<vector<T, N>, aie_sim::smaller<T>, aie_sim::choice<T>>(a, b);
}

template <typename T, unsigned N>
AIE_SIM_FUNCTION vector<T, N> max(const vector<T, N>& a, const vector<T, N>& b) {
  return aie_sim::apply<vector<T, N>, aie_sim::larger<T>, aie_sim::choice<T>>(a, b);
}

template <typename T, unsigned N>
AIE_SIM_FUNCTION mask<N> lt(const vector<T, N>& a, const vector<T, N>& b) {
  return aie_sim::apply<mask<N>, aie_sim::less<T>, aie_sim::comparison<T>>(a, b);
}

template <typename T, unsigned N>
AIE_SIM_FUNCTION mask<N> ge(const vector<T, N>& a, const vector<T, N>& b) {
  return aie_sim::apply<mask<N>, aie_sim::at_least<T>, aie_sim::comparison<T>>(a, b);
}

template <typename T, unsigned N>
AIE_SIM_FUNCTION mask<N> eq(const vector<T, N>& a, const vector<T, N>& b) {
  return aie_sim::apply<mask<N>, aie_sim::equal<T>, aie_sim::comparison<T, aie_sim::Operation::equality>>(a, b);
}

template <typename T, unsigned N>
AIE_SIM_FUNCTION mask<N> gt(const vector<T, N>& a, const vector<T, N>& b) {
  return lt(b, a);
}

template <typename T, unsigned N>
AIE_SIM_FUNCTION mask<N> le(const vector<T, N>& a, const vector<T, N>& b) {
  return ge(b, a);
}

template <typename T, unsigned N>
AIE_SIM_FUNCTION mask<N> neq(const vector<T, N>& a, const vector<T, N>& b) {
  return ~eq(a, b);
}

template <aie_sim::Integer T, unsigned N>
AIE_SIM_FUNCTION vector<T, N> bit_and(const vector<T, N>& a, const vector<T, N>& b) {
  return aie_sim::apply<vector<T, N>, aie_sim::both>(a, b);
}

template <aie_sim::Integer T, unsigned N>
AIE_SIM_FUNCTION vector<T, N> bit_or(const vector<T, N>& a, const vector<T, N>& b) {
  return aie_sim::apply<vector<T, N>, aie_sim::either>(a, b);
}

template <aie_sim::Integer T, unsigned N>
AIE_SIM_FUNCTION vector<T, N> bit_xor(const vector<T, N>& a, const vector<T, N>& b) {
  return aie_sim::apply<vector<T, N>, aie_sim::differ, aie_sim::Operation::exclusive_or>(a, b);
}

template <aie_sim::Integer T, unsigned N>
AIE_SIM_FUNCTION vector<T, N> bit_not(const vector<T, N>& a) {
  return aie_sim::apply<vector<T, N>, aie_sim::complement<T>>(a);
}

AIE_SIM_SCALAR_EITHER(add)
AIE_SIM_SCALAR_EITHER(sub)
AIE_SIM_SCALAR_EITHER(min)
AIE_SIM_SCALAR_EITHER(max)
AIE_SIM_SCALAR_EITHER(lt)
AIE_SIM_SCALAR_EITHER(le)
AIE_SIM_SCALAR_EITHER(gt)
AIE_SIM_SCALAR_EITHER(ge)
AIE_SIM_SCALAR_EITHER(eq)
AIE_SIM_SCALAR_EITHER(neq)
AIE_SIM_SCALAR_FIRST(bit_and)
AIE_SIM_SCALAR_FIRST(bit_or)
AIE_SIM_SCALAR_FIRST(bit_xor)
#undef AIE_SIM_SCALAR_EITHER
#undef AIE_SIM_SCALAR_FIRST

// Takes b where the mask is set.
template <typename T, unsigned N>
AIE_SIM_FUNCTION vector<T, N> select(const vector<T, N>& a, const vector<T, N>& b, const mask<N>& m) {
  return aie_sim::apply<vector<T, N>, aie_sim::blend>(a, b, m);
}

template <typename T, unsigned N>
AIE_SIM_FUNCTION vector<T, N> select(T a, const vector<T, N>& b, const mask<N>& m) {
  return select(broadcast<T, N>(a), b, m);
}

template <typename T, unsigned N>
AIE_SIM_FUNCTION vector<T, N> select(const vector<T, N>& a, T b, const mask<N>& m) {
  return select(a, broadcast<T, N>(b), m);
}

template <aie_sim::Element T, unsigned N>
AIE_SIM_FUNCTION vector<T, N> select(T a, T b, const mask<N>& m) {
  return select(broadcast<T, N>(a), broadcast<T, N>(b), m);
}

// Conversions. The shift is the number of fraction bits in the integer.

template <aie_sim::OneOf<float> To = float, aie_sim::Integer T, unsigned N>
AIE_SIM_FUNCTION vector<To, N> to_float(const vector<T, N>& v, int shift = 0) {
  using namespace aie_sim;
  const Origin origin = issue<Work{Operation::to_float, passes<N>, N}>(Access::origin(v), shift);
  return Access::make<vector<To, N>>(each_by<fixed_to_float<is_signed<T>>>(shift, Access::lanes(v)), origin);
}

// Rounds to nearest. A bfloat16 is widened first, and so takes as long.
template <aie_sim::OneOf<int32> To = int32, aie_sim::Real T, unsigned N>
AIE_SIM_FUNCTION vector<To, N> to_fixed(const vector<T, N>& v, int shift = 0) {
  using namespace aie_sim;
  const accum<accfloat, N> wide(v);
  const Origin origin = issue<Work{Operation::to_fixed, passes<N>, N}>(Access::origin(wide), shift);
  return Access::make<vector<To, N>>(each_by<float_to_fixed>(shift, Access::lanes(wide)), origin);
}

template <aie_sim::OneOf<int32> To = int32, unsigned N>
AIE_SIM_FUNCTION vector<To, N> to_fixed_floor(const vector<bfloat16, N>& v, int shift = 0) {
  using namespace aie_sim;
  const Origin origin = issue<Work{Operation::floor, passes<N>, N}>(Access::origin(v), shift);
  return Access::make<vector<To, N>>(each_by<bfloat16_to_fixed>(shift, Access::lanes(v)), origin);
}

// Moves between lanes.

template <typename T, unsigned N>
AIE_SIM_FUNCTION vector<T, N> shuffle_down_fill(const vector<T, N>& v, const vector<T, N>& fill, unsigned n) {
  using namespace aie_sim;
  const Origin origin = issue_shuffle<T, N, window<N>>(Access::origin(v), Access::origin(fill), sizeof(T) * n);
  return Access::make<vector<T, N>>(window(Access::lanes(v), Access::lanes(fill), n), origin);
}

template <typename T, unsigned N>
AIE_SIM_FUNCTION vector<T, N> shuffle_up_fill(const vector<T, N>& v, const vector<T, N>& fill, unsigned n) {
  return shuffle_down_fill(fill, v, N - n);
}

template <typename T, unsigned N>
AIE_SIM_FUNCTION vector<T, N> shuffle_down_rotate(const vector<T, N>& v, unsigned n) {
  return shuffle_down_fill(v, v, n);
}

// The real one takes six shifts and shuffles for 32-bit lanes.
template <typename T, unsigned N>
AIE_SIM_FUNCTION vector<T, N> reverse(const vector<T, N>& v) {
  using namespace aie_sim;
  Origin origin = Access::origin(v);
  for (int step = 0; step < 6; ++step) origin = issue_shuffle<T, N, 'r'>(origin, 0, step);
  uint32_t forward[N], backward[N];
  __builtin_memcpy(forward, &Access::lanes(v), sizeof forward);
  for (unsigned lane = 0; lane < N; ++lane) backward[lane] = forward[N - 1 - lane];
  return Access::make<vector<T, N>>(read_lanes<N>(backward), origin);
}

// The lanes that come free are undefined on the chip, so here they hold a NaN's bits.
template <typename T, unsigned N>
AIE_SIM_FUNCTION vector<T, N> shuffle_down(const vector<T, N>& v, unsigned n) {
  using namespace aie_sim;
  return shuffle_down_fill(v, Access::make<vector<T, N>>(filled<N>(to_word(from_word<T>(0x7fe57fe5))), 0), n);
}

template <typename T, unsigned N>
AIE_SIM_FUNCTION auto interleave_zip(const vector<T, N>& a, const vector<T, N>& b, unsigned run) {
  return aie_sim::interleave<true>(a, b, run);
}

template <typename T, unsigned N>
AIE_SIM_FUNCTION auto interleave_unzip(const vector<T, N>& a, const vector<T, N>& b, unsigned run) {
  return aie_sim::interleave<false>(a, b, run);
}

template <typename T, unsigned N>
AIE_SIM_FUNCTION vector<T, 2 * N> concat(const vector<T, N>& a, const vector<T, N>& b) {
  using namespace aie_sim;
  constexpr Work work{Operation::join, registers<T, 2 * N>};
  return result<vector<T, 2 * N>, work>(Lanes<2 * N>{Access::lanes(a), Access::lanes(b)}, a, b);
}

// Reductions halve the vector until one lane is left.

template <aie_sim::OneOf<int32, uint32, float> T, unsigned N>
AIE_SIM_FUNCTION T reduce_add(vector<T, N> v) {
  for (unsigned half = N / 2; half > 0; half /= 2) v = add(v, shuffle_down(v, half));
  return v.get(0);
}

template <typename T, unsigned N>
AIE_SIM_FUNCTION T reduce_min(vector<T, N> v) {
  for (unsigned half = N / 2; half > 0; half /= 2) v = min(v, shuffle_down(v, half));
  return v.get(0);
}

template <typename T, unsigned N>
AIE_SIM_FUNCTION T reduce_max(vector<T, N> v) {
  for (unsigned half = N / 2; half > 0; half /= 2) v = max(v, shuffle_down(v, half));
  return v.get(0);
}

}  // namespace aie
