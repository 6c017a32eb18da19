#include "fortlift_product_terms.h"
using namespace fortlift::product::terms;
extern "C" void multiply(const float* __restrict a, const float* __restrict b, float* __restrict c, int n) {
  for (int i = 0; i < n; i += 16) aie::store_v(c + i, product_of(aie::load_v<16>(a + i), aie::load_v<16>(b + i)));
}
extern "C" void add(const float* __restrict a, const float* __restrict b, float* __restrict c, int n) {
  for (int i = 0; i < n; i += 16) aie::store_v(c + i, sum_of(aie::load_v<16>(a + i), aie::load_v<16>(b + i)));
}
