using Integers = aie::vector<int32, lanes>;

// Floats as integers of the same order, since the integer maximum is one instruction. Doing it twice undoes it.
static inline Integers in_order(const Integers& x) { return aie::select(x, aie::sub(INT32_MIN, x), aie::lt(x, 0)); }

// The exponential is 2^(d log2 e) in fixed point, for d from -87 to 0. This makes that power, in Q24.
static inline void powers(const float* __restrict x, const Floats& top, int32* __restrict to) {
  const uint32 least = __builtin_bit_cast(uint32, -87.0f);
#pragma clang loop min_iteration_count(vectors)
  for (unsigned n = vectors; n > 0; --n, x += lanes, to += lanes) {
    const Floats d = aie::min(aie::sub(aie::load_v<lanes>(x), top).cast_to<uint32>(), least).cast_to<float>();
    const Floats rounded = aie::add(d, 384.0f), rest = aie::add(aie::sub(d, aie::sub(rounded, 384.0f)), 0x1.8p-7f);
    const auto most = aie::mul(aie::sub(rounded.cast_to<int32>(), 0x43c00000), 1549082005);
    aie::store_v(to, aie::mac(most, aie::sub(rest.cast_to<int32>(), 0x3c400000), 47274).to_vector<int32>(21));
  }
}

// The polynomial is too long to pipeline, so four vectors go through it side by side. Returns `sum` with the results.
static inline Floats raise_two(int32* z, Floats sum) {
  constexpr int in_flight = 4;
  constexpr int32 coefficients[] = {1338636, 10389061, 59576786, 257944277, 744260969, 1 << 30};
  for (unsigned n = vectors / in_flight; n > 0; --n, z += in_flight * lanes) {
    Integers fractions[in_flight], values[in_flight];
#pragma unroll
    for (int v = 0; v < in_flight; ++v) {
      fractions[v] = aie::bit_and(0xffffff, aie::load_v<lanes>(z + v * lanes));
      values[v] = aie::broadcast<int32, lanes>(232091);
    }
#pragma unroll
    for (int32 c : coefficients) {
#pragma unroll
      for (int v = 0; v < in_flight; ++v)
        values[v] = aie::add(aie::mul(values[v], fractions[v]).to_vector<int32>(24), c);
    }
#pragma unroll
    for (int v = 0; v < in_flight; ++v) {
      const Integers exponent = aie::downshift(aie::bit_and(~0xffffff, aie::load_v<lanes>(z + v * lanes)), 1);
      values[v] = aie::add(aie::add(exponent, 126 << 23), aie::downshift(values[v], 7));
      sum = aie::add(sum, values[v].cast_to<float>());
    }
#pragma unroll
    for (int v = 0; v < in_flight; ++v) aie::store_v(z + v * lanes, values[v]);
  }
  return sum;
}

template <typename T, typename Combine>
static inline aie::vector<T, lanes> of_all_cores(const T* partials, Combine combine) {
  auto all = aie::load_v<lanes>(partials);
  for (int core = 1; core < 16; ++core) all = combine(all, aie::load_v<lanes>(partials + core * lanes));
#pragma unroll
  for (unsigned half = lanes / 2; half > 0; half /= 2) all = combine(all, aie::shuffle_down_rotate(all, half));
  return all;
}

extern "C" void softmax_start(int32* top) { aie::store_v(top, aie::broadcast<int32, lanes>(-INT32_MAX)); }

extern "C" void softmax_give(float* __restrict sum, float* __restrict partial) {
  aie::store_v(partial, aie::load_v<lanes>(sum));
  aie::store_v(sum, aie::zeros<float, lanes>());
}

extern "C" void softmax_max(const int32* __restrict x, int32* __restrict top) {
  Integers most = aie::load_v<lanes>(top);
#pragma clang loop min_iteration_count(vectors)
  for (unsigned n = vectors; n > 0; --n, x += lanes) most = aie::max(most, in_order(aie::load_v<lanes>(x)));
  aie::store_v(top, most);
}

extern "C" void softmax_exp(const float* __restrict x, const int32* __restrict tops, float* __restrict sums,
                            int32* __restrict z) {
  aie::set_rounding(aie::rounding_mode::floor);
  aie::set_saturation(aie::saturation_mode::none);
  powers(x, in_order(of_all_cores(tops, [](Integers a, Integers b) { return aie::max(a, b); })).cast_to<float>(), z);
  aie::store_v(sums, raise_two(z, aie::load_v<lanes>(sums)));
}

extern "C" void softmax_scale(const float* __restrict x, const float* __restrict totals, float* __restrict z) {
  const float total = of_all_cores(totals, [](Floats a, Floats b) { return aie::add(a, b); }).get(0);
  truncate_pieces();
  const Pieces scale = cut(aie::broadcast<float, lanes>(1.0f / total));
#pragma clang loop min_iteration_count(vectors)
  for (unsigned n = vectors; n > 0; --n, x += lanes, z += lanes) {
    aie::store_v(z, times(cut(aie::load_v<lanes>(x)), scale).to_vector<float>());
  }
}
