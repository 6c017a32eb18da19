// aie::vector and aie::mask. What the real classes lack is private, or in the namespace aie_sim.
#pragma once

#include "elements.hpp"

namespace aie_sim {

template <Element T, unsigned N>
struct Native;

// The stand-in's way into a vector or a mask.
struct Access {
  template <typename Holder>
  AIE_SIM_FUNCTION static const auto& lanes(const Holder& holder) {
    return holder.lanes_;
  }

  template <typename Holder>
  AIE_SIM_FUNCTION static Origin origin(const Holder& holder) {
    return holder.origin_;
  }

  template <typename Holder, unsigned N>
  AIE_SIM_FUNCTION static Holder make(const Lanes<N>& lanes, Origin origin) {
    return Holder(lanes, origin);
  }
};

// The result of an operation on vectors, masks or accumulators, which is noted in the log.
template <typename Holder, Work work, auto Function = 0, unsigned N, typename... Operands>
AIE_SIM_FUNCTION Holder result(const Lanes<N>& lanes, const Operands&... operands) {
  return Access::make<Holder>(lanes, issue<work, Function>(Access::origin(operands)...));
}

// The 512-bit registers that a vector takes: an operation is repeated for each.
template <typename T, unsigned N>
constexpr unsigned registers = (sizeof(T) * N + 63) / 64;

// Elements as they lie in memory.
template <Element T, unsigned N>
AIE_SIM_FUNCTION Lanes<N> read_elements(const void* memory) {
  if constexpr (sizeof(T) == 4) {
    return read_lanes<N>(memory);
  } else if constexpr (N > chunk_lanes) {
    const char* rest = static_cast<const char*>(memory) + sizeof(T) * N / 2;
    return {read_elements<T, N / 2>(memory), read_elements<T, N / 2>(rest)};
  } else {
#ifdef __AVX2__
    typedef short Shorts __attribute__((vector_size(16)));
    typedef char Bytes __attribute__((vector_size(16)));
    Bytes bytes = {};
    __builtin_memcpy(&bytes, memory, sizeof(T) * N);
    const Chunk words =
        Chunk(sizeof(T) == 2 ? __builtin_ia32_pmovzxwd256(Shorts(bytes)) : __builtin_ia32_pmovzxbd256(bytes));
#else
    T narrow[N];
    __builtin_memcpy(narrow, memory, sizeof narrow);
    const Chunk words = {to_word(narrow[0]), to_word(narrow[1]), to_word(narrow[2]), to_word(narrow[3])};
#endif
    return {Integer<T> ? wrap<T>(words) : words};
  }
}

template <Element T, unsigned N>
AIE_SIM_FUNCTION void write_elements(void* memory, const Lanes<N>& lanes) {
  if constexpr (sizeof(T) == 4) {
    write_lanes(memory, lanes);
  } else {
    T narrow[N];
    uint32_t words[N];
    write_lanes(words, lanes);
    for (unsigned i = 0; i < N; ++i) narrow[i] = from_word<T>(words[i]);
    __builtin_memcpy(memory, narrow, sizeof narrow);
  }
}

}  // namespace aie_sim

namespace aie {

// One bit for each lane. It lives in a scalar register.
template <unsigned N>
class mask {
 public:
  AIE_SIM_FUNCTION explicit mask(bool initial_set = false)
      : lanes_(aie_sim::filled<N>(initial_set ? ~0u : 0)), origin_(constant(-initial_set)) {}

  AIE_SIM_FUNCTION static constexpr unsigned size() { return N; }

  AIE_SIM_FUNCTION static mask from_uint32(unsigned word)
    requires(N <= 32)
  {
    uint32_t words[N];
    for (unsigned i = 0; i < N; ++i) words[i] = -(word >> i & 1);
    return mask(aie_sim::read_lanes<N>(words), constant(word));
  }

  AIE_SIM_FUNCTION unsigned to_uint32() const
    requires(N <= 32)
  {
    unsigned word = 0;
    for (unsigned i = 0; i < N; ++i) word |= aie_sim::lane(lanes_, i) & 1u << i;
    return tested(word);
  }

  AIE_SIM_FUNCTION unsigned count() const {
    unsigned total = 0;
    for (unsigned i = 0; i < N; ++i) total += aie_sim::lane(lanes_, i) & 1;
    return tested(total);
  }

  AIE_SIM_FUNCTION bool test(unsigned i) const { return tested(aie_sim::lane(lanes_, i) != 0); }
  AIE_SIM_FUNCTION void set(unsigned i) { *this |= only(i); }
  AIE_SIM_FUNCTION void clear(unsigned i) { *this &= ~only(i); }
  AIE_SIM_FUNCTION bool empty() const { return tested(!aie_sim::any_set(lanes_)); }
  AIE_SIM_FUNCTION bool full() const { return tested(!aie_sim::any_set(aie_sim::each<aie_sim::inverted>(lanes_))); }

  AIE_SIM_FUNCTION bool operator==(const mask& other) const { return combine<aie_sim::differ>(other).empty(); }
  AIE_SIM_FUNCTION mask operator&(const mask& other) const { return combine<aie_sim::both>(other); }
  AIE_SIM_FUNCTION mask operator|(const mask& other) const { return combine<aie_sim::either>(other); }
  AIE_SIM_FUNCTION mask operator~() const { return combine<aie_sim::inverted>(); }
  AIE_SIM_FUNCTION mask& operator&=(const mask& other) { return *this = *this & other; }
  AIE_SIM_FUNCTION mask& operator|=(const mask& other) { return *this = *this | other; }

 private:
  friend aie_sim::Access;
  AIE_SIM_FUNCTION mask(const aie_sim::Lanes<N>& lanes, aie_sim::Origin origin) : lanes_(lanes), origin_(origin) {}

  AIE_SIM_FUNCTION static aie_sim::Origin constant(uint32_t word) {
    return aie_sim::issue<aie_sim::Work{aie_sim::Operation::mask_constant}>(0, word);
  }

  AIE_SIM_FUNCTION static mask only(unsigned i) {
    aie_sim::Lanes<N> lanes = {};
    aie_sim::set_lane(lanes, i, ~0u);
    return mask(lanes, constant(1u << i % 32));
  }

  template <typename Answer>
  AIE_SIM_FUNCTION Answer tested(Answer answer) const {
    aie_sim::issue<aie_sim::Work{aie_sim::Operation::mask_test}>(origin_);
    return answer;
  }

  template <auto F, typename... Others>
  AIE_SIM_FUNCTION mask combine(const Others&... others) const {
    using namespace aie_sim;
    return result<mask, Work{Operation::mask_logic}, F>(each<F>(lanes_, others.lanes_...), *this, others...);
  }

  aie_sim::Lanes<N> lanes_;
  aie_sim::Origin origin_;
};

template <aie_sim::Element T, unsigned N = 64 / sizeof(T)>
class vector {
  static_assert(sizeof(T) * N <= 128, "a vector has at most 1024 bits");

 public:
  using value_type = T;
  using InMemory = aie_sim::Native<T, N>;

  vector() = default;

  // Counted as a load of constants.
  template <typename... Rest>
    requires(1 + sizeof...(Rest) == N)
  AIE_SIM_FUNCTION explicit vector(T first, Rest... rest) {
    const uint32_t words[] = {aie_sim::to_word(first), aie_sim::to_word<T>(rest)...};
    lanes_ = aie_sim::read_lanes<N>(words);
    uint32_t digest = 0;
    for (uint32_t word : words) digest = 0x01000193 * (digest + word);
    origin_ = aie_sim::issue<aie_sim::Work{aie_sim::Operation::constants, aie_sim::registers<T, N>}>(0, digest);
  }

  AIE_SIM_FUNCTION static constexpr unsigned size() { return N; }
  AIE_SIM_FUNCTION static constexpr unsigned bits() { return 8 * sizeof(T) * N; }

  AIE_SIM_FUNCTION T get(unsigned i) const {
    aie_sim::issue<aie_sim::Work{aie_sim::Operation::read_lane}>(origin_, i);
    ++aie_sim::core.counters.scalar_elements;
    return aie_sim::from_word<T>(aie_sim::lane(lanes_, i));
  }

  AIE_SIM_FUNCTION void set(T value, unsigned i) {
    using namespace aie_sim;
    origin_ = issue<Work{Operation::shuffle, registers<T, N>}, set_lane<N>>(origin_, 0, to_word(value) + i);
    set_lane(lanes_, i, to_word(value));
  }

  // The same bits as elements of another type.
  template <aie_sim::Element To>
  AIE_SIM_FUNCTION auto cast_to() const {
    using Result = vector<To, sizeof(T) * N / sizeof(To)>;
    if constexpr (sizeof(To) != sizeof(T)) {
      char memory[sizeof(T) * N];
      aie_sim::write_elements<T>(memory, lanes_);
      return aie_sim::Access::make<Result>(aie_sim::read_elements<To, Result::size()>(memory), origin_);
    } else if constexpr (aie_sim::extends_sign<T> == aie_sim::extends_sign<To>) {
      return aie_sim::Access::make<Result>(lanes_, origin_);
    } else {
      return aie_sim::Access::make<Result>(aie_sim::each<aie_sim::wrap<To>>(lanes_), origin_);
    }
  }

  template <unsigned Part>
    requires(Part <= N)
  AIE_SIM_FUNCTION vector<T, Part> extract(unsigned i) const {
    using namespace aie_sim;
    uint32_t words[N];
    write_lanes(words, lanes_);
    const Origin part = issue<Work{Operation::part, registers<T, Part>}>(origin_, i, N / Part);
    return Access::make<vector<T, Part>>(read_lanes<Part>(words + i * Part % N), part);
  }

  // The new lanes hold anything, which here is a NaN.
  template <unsigned Whole>
    requires(Whole >= N)
  AIE_SIM_FUNCTION vector<T, Whole> grow() const {
    aie_sim::Lanes<Whole> whole = aie_sim::filled<Whole>(aie_sim::to_word(aie_sim::from_word<T>(0x7fe57fe5)));
    aie_sim::write_lanes(&whole, lanes_);
    return aie_sim::Access::make<vector<T, Whole>>(whole, origin_);
  }

  template <unsigned Part>
    requires(Part <= N)
  AIE_SIM_FUNCTION vector& insert(unsigned i, const vector<T, Part>& part) {
    using namespace aie_sim;
    if constexpr (registers<T, N> == 2 && 2 * Part == N) {  // one register of the pair is replaced
      const Origin kept = issue<Work{Operation::part}>(origin_, 1 - i % 2, 2), put = Access::origin(part);
      origin_ = issue<Work{Operation::join, 2}>(i % 2 ? kept : put, i % 2 ? put : kept);
    } else {
      origin_ = issue<Work{Operation::shuffle, registers<T, N>}, Part>(origin_, Access::origin(part), i);
    }
    aie_sim::write_lanes(reinterpret_cast<char*>(&lanes_) + 4 * (i * Part % N), aie_sim::Access::lanes(part));
    return *this;
  }

 private:
  friend aie_sim::Access;
  AIE_SIM_FUNCTION vector(const aie_sim::Lanes<N>& lanes, aie_sim::Origin origin) : lanes_(lanes), origin_(origin) {}

  aie_sim::Lanes<N> lanes_;
  aie_sim::Origin origin_ = 0;
};

template <aie_sim::Element To, typename T, unsigned N>
AIE_SIM_FUNCTION auto vector_cast(const vector<T, N>& v) {
  return v.template cast_to<To>();
}

template <aie_sim::Element T, unsigned N = 64 / sizeof(T)>
AIE_SIM_FUNCTION vector<T, N> broadcast(T value) {
  using namespace aie_sim;
  Counters& used = core.counters;
  const bool was_loaded = used.last_loaded == signature(to_word(value));
  used.broadcast_loads += was_loaded;
  used.last_loaded = 0;
  const Origin origin = issue<Work{Operation::broadcast, registers<T, N>}>(was_loaded * used.last_load, to_word(value));
  return Access::make<vector<T, N>>(filled<N>(to_word(value)), origin);
}

template <aie_sim::Element T, unsigned N = 64 / sizeof(T)>
AIE_SIM_FUNCTION vector<T, N> zeros() {
  using namespace aie_sim;
  return result<vector<T, N>, Work{Operation::broadcast, registers<T, N>}>(Lanes<N>{});
}

}  // namespace aie
