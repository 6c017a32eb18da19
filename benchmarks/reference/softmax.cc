using Floats = aie::vector<float, 16>;
using Integers = aie::vector<int32, 16>;

// For x from -87 to 0: 2^(x log2 e) in fixed point, since the integer multiplier is the fast one.
static inline Floats exponential(const Floats& x) {
  const Floats rounded = aie::add(x, 384.0f), rest = aie::add(aie::sub(x, aie::sub(rounded, 384.0f)), 0x1.8p-7f);
  const Integers high = aie::sub(rounded.cast_to<int32>(), 0x43c00000),
                 low = aie::sub(rest.cast_to<int32>(), 0x3c400000);
  const auto power = aie::mac(aie::mul(high, 1549082005), low, 47274);
  const Integers fraction = aie::bit_and(0x7fffffff, power.to_vector<int32>(14));
  constexpr int32 coefficients[] = {1338636, 10389061, 59576786, 257944277, 744260969, 1 << 30};
  Integers sum = aie::broadcast<int32, 16>(232091);
#pragma unroll
  for (int32 c : coefficients) sum = aie::add(aie::mul(sum, fraction).to_vector<int32>(31), c);
  return aie::add(aie::upshift(aie::add(power.to_vector<int32>(45), 126), 23), aie::downshift(sum, 7)).cast_to<float>();
}

template <typename Combine>
static inline Floats of_all_cores(const float* partials, Combine combine) {
  Floats all = aie::load_v<16>(partials);
  for (int i = 16; i < 256; i += 16) all = combine(all, aie::load_v<16>(partials + i));
  for (unsigned half = 8; half > 0; half /= 2) all = combine(all, aie::shuffle_down_rotate(all, half));
  return all;
}

extern "C" void softmax_start(float* top) { aie::store_v(top, aie::broadcast<float, 16>(-1e38f)); }

extern "C" void softmax_give(float* sum, float* partial) {
  aie::store_v(partial, aie::load_v<16>(sum));
  aie::store_v(sum, aie::zeros<float, 16>());
}

extern "C" void softmax_max(const float* __restrict x, float* __restrict top) {
  Floats most = aie::load_v<16>(top);
#pragma clang loop min_iteration_count(64)
  for (int i = 0; i < 1024; i += 16) most = aie::max(most, aie::load_v<16>(x + i));
  aie::store_v(top, most);
}

extern "C" void softmax_exp(const float* __restrict x, const float* tops, float* __restrict sums, float* __restrict z) {
  aie::set_saturation(aie::saturation_mode::none);
  const Floats top = of_all_cores(tops, [](Floats a, Floats b) { return aie::max(a, b); });
  Floats sum = aie::load_v<16>(sums);
#pragma clang loop min_iteration_count(64)
  for (int i = 0; i < 1024; i += 16) {
    const Floats e = exponential(aie::max(aie::sub(aie::load_v<16>(x + i), top), -87.0f));
    aie::store_v(z + i, e);
    sum = aie::add(sum, e);
  }
  aie::store_v(sums, sum);
}

extern "C" void softmax_scale(const float* __restrict x, const float* totals, float* __restrict z) {
  const float scale = 1.0f / of_all_cores(totals, [](Floats a, Floats b) { return aie::add(a, b); }).get(0);
#pragma clang loop min_iteration_count(64)
  for (int i = 0; i < 1024; i += 16) aie::store_v(z + i, aie::mul(aie::load_v<16>(x + i), scale).to_vector<float>());
}
