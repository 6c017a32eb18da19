extern "C" void dot_clear(float* sums) { aie::store_v(sums, aie::zeros<float, 16>()); }

extern "C" void dot(const float* __restrict x, const float* __restrict y, float* __restrict sums, int row) {
  aie::accum<accfloat, 16> sum(aie::load_v<16>(sums));
  y += 1024 * row;
#pragma clang loop min_iteration_count(64)
  for (int i = 0; i < 1024; i += 16) sum = aie::mac(sum, aie::load_v<16>(x + i), aie::load_v<16>(y + i));
  aie::store_v(sums, sum.to_vector<float>());
}
