extern "C" void dot_clear(float* sums) { aie::store_v(sums, aie::zeros<float, lanes>()); }

extern "C" void dot(const float* __restrict x, const float* __restrict y, float* __restrict sums, int row) {
  Total sum(aie::load_v<lanes>(sums));
  truncate_pieces();
  y += vectors * lanes * row;
#pragma clang loop min_iteration_count(vectors)
  for (unsigned n = vectors; n > 0; --n, x += lanes, y += lanes) {
    sum = aie::add(sum, times(cut(aie::load_v<lanes>(x)), cut(aie::load_v<lanes>(y))));
  }
  aie::store_v(sums, sum.to_vector<float>());
}
