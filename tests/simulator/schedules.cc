// Loops that each meet or break one of the conditions for a fast schedule. Each runs `n` times.
#include <aie_api/aie.hpp>

namespace {

using Words = aie::vector<int32, 16>;
using Sums = aie::accum<accfloat, 16>;

Words twice(const Words& x) { return aie::add(x, x); }
__attribute__((noinline)) Words twice_in_a_call(const Words& x) { return aie::add(x, x); }

template <int promised, typename Body>
void map(const int32* __restrict x, int32* __restrict y, int n, Body body) {
#pragma clang loop min_iteration_count(promised)
  for (; n > 0; --n, x += 16, y += 16) aie::store_v(y, body(aie::load_v<16>(x)));
}

// Integer operations that each wait for the last, in the move slot.
template <int steps>
Words moves(Words x) {
#pragma GCC unroll 64
  for (int step = 0; step < steps; ++step) x = aie::add(x, 1);
  return x;
}

template <unsigned lanes>
void powers(const float* x, float* y, int n) {
  const auto base = aie::load_v<lanes>(x);
  auto power = base;
  for (; n > 0; --n) power = aie::mul(power, base).template to_vector<float>();
  aie::store_v(y, power);
}

template <int count>
void sums(const float* __restrict x, float* __restrict y, int n) {
  const auto term = aie::broadcast<bfloat16, 16>(x[0]);
  Sums totals[count];
#pragma GCC unroll 64
  for (int k = 0; k < count; ++k) totals[k] = Sums(aie::load_v<16>(x + 16 * k));
#pragma clang loop min_iteration_count(8)
  for (; n > 0; --n) {
#pragma GCC unroll 64
    for (int k = 0; k < count; ++k) totals[k] = aie::mac(totals[k], term, term);
  }
#pragma GCC unroll 64
  for (int k = 0; k < count; ++k) aie::store_v(y + 16 * k, totals[k].template to_vector<float>());
}

}  // namespace

extern "C" {

void pipelined(const int32* x, int32* y, int n) { map<8>(x, y, n, twice); }
void two_stages(const int32* x, int32* y, int n) { map<2>(x, y, n, twice); }
void no_promise(const int32* x, int32* y, int n) { map<1>(x, y, n, twice); }
void calls(const int32* x, int32* y, int n) {
  map<8>(x, y, n, [](const Words& v) { return twice_in_a_call(v); });
}
void moves_27(const int32* x, int32* y, int n) {
  map<8>(x, y, n, [](const Words& v) { return moves<27>(v); });
}
void moves_28(const int32* x, int32* y, int n) {
  map<8>(x, y, n, [](const Words& v) { return moves<28>(v); });
}

void branches(const int32* x, int32* y, int n) {
  map<8>(x, y, n, [](const Words& v) { return aie::lt(v, 0).empty() ? twice(v) : v; });
}

void chooses_a_scalar(const int32* __restrict x, int32* __restrict y, int n) {
#pragma clang loop min_iteration_count(8)
  for (int left = 16 * n - 5; left > 0; left -= 16, x += 16, y += 16) {
    const auto inside = aie::mask<16>::from_uint32(left <= 3 ? 0 : left < 16 ? (1u << left) - 1 : 0xffff);
    aie::store_v(y, aie::select(0, aie::load_v<16>(x), inside));
  }
}

void sets_a_mode(const int32* x, int32* y, int n) {
  map<8>(x, y, n, [](const Words& v) {
    aie::set_rounding(aie::rounding_mode::floor);
    return twice(v);
  });
}

// Each shift ends with a narrowing, which shares the slot of the stores.
void shifts(const int32* x, int32* y, int n) {
  map<16>(x, y, n, [](const Words& v) { return aie::downshift(aie::downshift(aie::downshift(v, 1), 2), 3); });
}

// The loaded vector must last until the end, so no more than three iterations overlap.
void long_wait(const int32* x, int32* y, int n) {
  map<16>(x, y, n,
          [](const Words& v) { return aie::add(v, aie::downshift(aie::downshift(aie::downshift(v, 1), 2), 3)); });
}

void restrict_on_copies(const int32* from, int32* to, int n) {
  const int32* __restrict x = from;
  int32* __restrict y = to;
#pragma clang loop min_iteration_count(8)
  for (; n > 0; --n, x += 16, y += 16) aie::store_v(y, twice(aie::load_v<16>(x)));
}

void constant_count(const int32* __restrict x, int32* __restrict y, int n) {
  if (n == 32) {
    for (int i = 0; i < 32 * 16; i += 16) aie::store_v(y + i, twice(aie::load_v<16>(x + i)));
  } else {
    for (int i = 0; i < 64 * 16; i += 16) aie::store_v(y + i, twice(aie::load_v<16>(x + i)));
  }
}

void casts(const int32* x, int32* y, int n) {
  using Vector = aie::vector<int32, 16>;
  for (int i = 0; i < n; ++i) {
    if (i % 2) {
      ((aie::vector<int32, 16>*)y)[i] = twice(reinterpret_cast<const Vector*>(x)[i]);
    } else {
      ((Vector*)y)[i] = twice(reinterpret_cast<const aie::vector<int32, 16>*>(x)[i]);
    }
  }
}

void one_sum(const float* x, float* y, int n) { sums<1>(x, y, n); }
void four_sums(const float* x, float* y, int n) { sums<4>(x, y, n); }
void sums_16(const float* x, float* y, int n) { sums<16>(x, y, n); }
void sums_48(const float* x, float* y, int n) { sums<48>(x, y, n); }
void powers_16(const float* x, float* y, int n) { powers<16>(x, y, n); }
void powers_32(const float* x, float* y, int n) { powers<32>(x, y, n); }
}
