extern "C" void saxpy(const float* __restrict x, const float* __restrict y, float* __restrict z, int row) {
  const auto alpha = aie::broadcast<bfloat16, 2 * lanes>(bfloat16(2.5f));  // which is exact in one piece
  truncate_pieces();
  y += vectors * lanes * row;
#pragma clang loop min_iteration_count(vectors)
  for (unsigned n = vectors; n > 0; --n, x += lanes, y += lanes, z += lanes) {
    const Pieces a = cut(aie::load_v<lanes>(x));
    const Total upper = mac_elem_16_2(aie::concat(a.high, a.middle), alpha, Total(aie::load_v<lanes>(y)));
    aie::store_v(z, aie::mac(upper, a.low, alpha.extract<lanes>(0)).to_vector<float>());
  }
}
