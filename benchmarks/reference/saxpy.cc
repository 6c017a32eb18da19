extern "C" void saxpy(const float* __restrict x, const float* __restrict y, float* __restrict z, int row) {
  const auto alpha = aie::broadcast<float, 16>(2.5f);
  y += 1024 * row;
#pragma clang loop min_iteration_count(64)
  for (int i = 0; i < 1024; i += 16) {
    aie::store_v(z + i, aie::add(aie::mul(alpha, aie::load_v<16>(x + i)).to_vector<float>(), aie::load_v<16>(y + i)));
  }
}
