extern "C" void l2norm_clear(float* sums) { aie::store_v(sums, aie::zeros<float, lanes>()); }

extern "C" void l2norm(const float* __restrict x, float* __restrict sums) {
  Total sum(aie::load_v<lanes>(sums));
  truncate_pieces();
#pragma clang loop min_iteration_count(vectors)
  for (unsigned n = vectors; n > 0; --n, x += lanes) {
    const Pieces a = cut(aie::load_v<lanes>(x));
    sum = aie::add(sum, times(a, a));
  }
  aie::store_v(sums, sum.to_vector<float>());
}
