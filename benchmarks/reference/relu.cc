extern "C" void relu(const int32* __restrict x, int32* __restrict z) {
  // A negative float is a negative integer, and the integer maximum is one instruction.
  const auto zero = aie::zeros<int32, 16>();
#pragma clang loop min_iteration_count(64)
  for (int i = 0; i < 1024; i += 16) aie::store_v(z + i, aie::max(aie::load_v<16>(x + i), zero));
}
