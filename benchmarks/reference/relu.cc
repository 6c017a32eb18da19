extern "C" void relu(const int32* __restrict x, int32* __restrict z) {
  // A negative float is a negative integer, and the integer maximum is one instruction.
  const auto zero = aie::zeros<int32, lanes>();
#pragma clang loop min_iteration_count(vectors)
  for (unsigned n = vectors; n > 0; --n, x += lanes, z += lanes) aie::store_v(z, aie::max(aie::load_v<lanes>(x), zero));
}
