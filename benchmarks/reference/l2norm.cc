extern "C" void l2norm_clear(float* sums) { aie::store_v(sums, aie::zeros<float, 16>()); }

extern "C" void l2norm(const float* __restrict x, float* __restrict sums) {
  aie::accum<accfloat, 16> sum(aie::load_v<16>(sums));
#pragma clang loop min_iteration_count(64)
  for (int i = 0; i < 1024; i += 16) {
    const auto v = aie::load_v<16>(x + i);
    sum = aie::mac(sum, v, v);
  }
  aie::store_v(sums, sum.to_vector<float>());
}
