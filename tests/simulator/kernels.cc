// Kernels for the test designs, sound and broken.

#include <aie_api/aie.hpp>

static inline aie::vector<float, 16> load(const float* from) { return aie::load_v<16>(from); }

static const int kTable[4] = {3, 5, 7, 11};

extern "C" {

void axpy(const float* x, const float* y, float* z, const float* params) {
  for (int i = 0; i < 512; i += 16) {
    aie::store_v(z + i, aie::add(aie::mul(load(x + i), params[1]).to_vector<float>(), load(y + i)));
  }
}

void scalar_axpy(const float* x, const float* y, float* z, const float* params) {
  for (int i = 0; i < 512; ++i) z[i] = params[1] * x[i] + y[i];
}

void scalar_polynomial(const float* x, const float*, float* z, const float*) {
  for (int i = 0; i < 512; ++i) {
    float value = x[i];
    for (int k = 0; k < 100; ++k) value = value * 0.5f + 1.0f;
    z[i] = value;
  }
}

void scalar_integers(const int* x, const int* y, int* z, const int*) {
  for (int i = 0; i < 512; ++i) z[i] = x[i] / kTable[y[i] & 3];
}

// Many vector operations, as a library's function takes, and then one scalar operation.
void half_scalar(const float* x, const float* y, float* z, const float*) {
  for (int i = 0; i < 512; i += 16) {
    auto value = load(x + i);
    for (int k = 0; k < 50; ++k) value = aie::add(value, 1.0f);
    aie::store_v(z + i, value);
  }
  for (int i = 0; i < 512; ++i) z[i] += y[i];
}

void one_lane(const float* x, const float*, float* z, const float*) {
  for (int i = 0; i < 512; ++i) {
    auto value = aie::broadcast<float, 16>(x[i]);
    for (int k = 0; k < 50; ++k) value = aie::add(value, 1.0f);
    z[i] = value.get(0);
  }
}

void broadcast_operands(const float* x, const float*, float* z, const float*) {
  auto total = aie::zeros<float, 16>();
  for (int i = 0; i < 512; ++i) total = aie::add(total, x[i]);
  aie::store_v(z, total);
}

void idle(const float*, const float*, float* z, const int* params) {
  if (params[1] == 0) z[0] = 0;
}

void slow(const float* x, const float*, float* z, const float*) {
  double value = x[0];
  for (int i = 0; i < 150'000; ++i) value = 3 / value;
  z[0] = value;
}

void misaligned(const float* x, const float*, float* z, const float*) { aie::store_v(z, load(x + 1)); }
void unaligned_load(const float* x, const float*, float* z, const float*) {
  aie::store_v(z, aie::load_unaligned_v<16>(x + 1));
}
void unaligned_store(const float* x, const float*, float* z, const float*) { aie::store_unaligned_v(z + 3, load(x)); }
void vector_overrun(const float* x, const float*, float* z, const float*) { aie::store_v(z + 504, load(x)); }
void scalar_overrun(const float* x, const float*, float* z, const float*) { z[0] = x[512]; }
void scalar_underrun(const float* x, const float*, float* z, const float*) { z[-1] = x[0]; }
void wild(const float* x, const float*, float* z, const float*) { z[0] = x[1 << 28]; }
void copy_overrun(const float* x, const float*, float* z, const float*) { __builtin_memcpy(z + 1, x, 2048); }

void blend(const float* a, const float* b, float* z) {
  for (int i = 0; i < 256; i += 16) aie::store_v(z + i, aie::add(load(a + i), load(b + i % 64)));
}

void first(const float* x, const float* coefficients, float* middle) {
  for (int i = 0; i < 256; i += 16) aie::store_v(middle + i, aie::add(load(x + i), load(coefficients)));
}

void second(const float* middle, float* z) {
  for (int i = 0; i < 256; i += 16) aie::store_v(z + i, aie::add(load(middle + i), load(middle + i)));
}

void combine(const int* older, const int* newer, int* z, int* total, int weight, float scale) {
  for (int i = 0; i < 16; ++i) z[i] = older[i] + weight * newer[i] + static_cast<int>(scale) * total[0];
  ++total[0];
}
}
