// Single elements, between their form in main memory and their form on a core.
#pragma once

#include <cmath>
#include <cstring>
#include <limits>

#include "fortlift_nest.h"

namespace fortlift {

template <typename T>
T load(const void* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

template <typename T>
void store(void* to, T value) {
  std::memcpy(to, &value, sizeof value);
}

constexpr Index page_bytes = 4096;

// Visits the pages in which two runs differ. Host bytes are written only there, since others may be read-only.
template <class Visit>
void each_difference(char* a, char* b, Index bytes, Visit visit) {
  for (Index at = 0; at < bytes; at += page_bytes) {
    const Index length = index::min(bytes - at, page_bytes);
    if (std::memcmp(a + at, b + at, length) != 0) visit(a + at, b + at, length);
  }
}

inline Index load_integer(const void* from, int bytes) {
  switch (bytes) {
    case 1: return load<std::int8_t>(from);
    case 2: return load<std::int16_t>(from);
    case 4: return load<std::int32_t>(from);
    default: return load<std::int64_t>(from);
  }
}

inline void store_integer(void* to, int bytes, Index value) {
  switch (bytes) {
    case 1: return store<std::int8_t>(to, value);
    case 2: return store<std::int16_t>(to, value);
    case 4: return store<std::int32_t>(to, value);
    default: return store<std::int64_t>(to, value);
  }
}

inline double load_real(const void* from, int bytes) { return bytes == 4 ? load<float>(from) : load<double>(from); }

inline void store_real(void* to, int bytes, double value) {
  if (bytes == 4) return store<float>(to, static_cast<float>(value));
  store<double>(to, value);
}

inline void convert(Kind kind, const void* from, int from_bytes, void* to, int to_bytes) {
  if (from_bytes == to_bytes) {
    store_integer(to, to_bytes, load_integer(from, from_bytes));
  } else if (kind == Kind::real) {
    store_real(to, to_bytes, load_real(from, from_bytes));
  } else {
    const Index value = load_integer(from, from_bytes);
    store_integer(to, to_bytes, kind == Kind::logical ? value != 0 : value);
  }
}

inline void to_core(const Variable& variable, const void* element, void* words) {
  convert(variable.kind, element, variable.bytes, words, variable.core_bytes);
}

// The value that a reduction starts from.
inline void store_identity(Kind kind, int bytes, Combiner combiner, void* to) {
  const double infinity = std::numeric_limits<double>::infinity();
  const Index most = std::numeric_limits<Index>::max() >> (64 - 8 * bytes);
  const auto put = [&](double real, Index integer) {
    kind == Kind::real ? store_real(to, bytes, real) : store_integer(to, bytes, integer);
  };
  switch (combiner) {
    case Combiner::mul: return put(1, 1);
    case Combiner::min: return put(infinity, most);
    case Combiner::max: return put(-infinity, -most - 1);
    case Combiner::bit_and: return put(0, kind == Kind::logical ? 1 : -1);
    default: return put(-0.0, 0);
  }
}

inline double combine_reals(Combiner combiner, double a, double b) {
  switch (combiner) {
    case Combiner::add: return a + b;
    case Combiner::mul: return a * b;
    case Combiner::min: return std::fmin(a, b);
    default: return std::fmax(a, b);
  }
}

inline Index combine_integers(Combiner combiner, Index a, Index b) {
  switch (combiner) {
    case Combiner::add: return index::add(a, b);
    case Combiner::mul: return index::mul(a, b);
    case Combiner::min: return index::min(a, b);
    case Combiner::max: return index::max(a, b);
    case Combiner::bit_and: return a & b;
    case Combiner::bit_or: return a | b;
    case Combiner::bit_xor: return a ^ b;
    default: return b;
  }
}

// Folds one core's share of a reduction into the variable.
inline void combine(const Variable& variable, Combiner combiner, const void* words, void* element) {
  const int bytes = variable.bytes, core_bytes = variable.core_bytes;
  if (variable.kind == Kind::real) {
    store_real(element, bytes, combine_reals(combiner, load_real(element, bytes), load_real(words, core_bytes)));
  } else {
    const Index share = load_integer(words, core_bytes);
    store_integer(element, bytes, combine_integers(combiner, load_integer(element, bytes), share));
  }
}

}  // namespace fortlift
