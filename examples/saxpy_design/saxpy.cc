#include <aie_api/aie.hpp>

extern "C" void saxpy(const float* __restrict x, const float* __restrict y, float* __restrict z) {
  const auto alpha = aie::broadcast<float, 16>(2.5f);
  for (int i = 0; i < 1024; i += 16) {
    const auto product = aie::mul(alpha, aie::load_v<16>(x + i)).to_vector<float>();
    aie::store_v(z + i, aie::add(product, aie::load_v<16>(y + i)));
  }
}
