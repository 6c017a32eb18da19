// Checks aie::mmul and its companions against plain loops. It prints each fault, and then "done".

#include <stdio.h>

#include <aie_api/aie.hpp>

static void expect(bool holds, const char* what) {
  if (!holds) puts(what);
}

template <unsigned M, unsigned K, unsigned N, typename In, typename Out>
static void check_product(int scale) {
  alignas(32) In a[M * K], b[K * N];
  alignas(32) Out c[M * N];
  for (int i = 0; i < int{M * K}; ++i) a[i] = (i * 7 % 23 - 11) * scale;
  for (int i = 0; i < int{K * N}; ++i) b[i] = i * 5 % 19 - 9;
  for (int i = 0; i < int{M * N}; ++i) c[i] = i - 8;
  aie::mmul<M, K, N, In, In> sum(aie::load_v<M * N>(c)), fresh;
  sum.mac(aie::load_v<M * K>(a), aie::load_v<K * N>(b));
  fresh.mac(aie::load_v<M * K>(a), aie::load_v<K * N>(b));
  fresh.mul(aie::load_v<M * K>(a), aie::load_v<K * N>(b));
  for (unsigned i = 0; i < M * N; ++i) {
    double wanted = 0;
    for (unsigned k = 0; k < K; ++k) wanted += double(a[i / N * K + k]) * double(b[k * N + i % N]);
    expect(sum.template to_vector<Out>().get(i) == wanted + c[i], __PRETTY_FUNCTION__);
    expect(fresh.template to_vector<Out>().get(i) == wanted, __PRETTY_FUNCTION__);
  }
}

int main() {
  check_product<4, 8, 4, bfloat16, float>(1);
  check_product<4, 8, 8, bfloat16, float>(1);
  check_product<8, 8, 4, bfloat16, float>(1);
  check_product<4, 8, 4, float, float>(1001);
  check_product<4, 8, 8, int8, int32>(11);
  check_product<2, 8, 8, uint8, int32>(11);
  check_product<4, 4, 4, int16, int32>(2001);
  check_product<4, 4, 8, int16, int32>(2001);

  alignas(32) int16 ramp[32];
  for (int i = 0; i < 32; ++i) ramp[i] = i - 4;
  const auto lanes = aie::load_v<32>(ramp);
  expect(aie::transpose(lanes, 4, 8).get(1) == 4, "transpose");
  expect(aie::mac(aie::mul(lanes, int16{-3}), lanes, lanes).to_vector<int16>(1).get(0) == 14, "acc32");
  expect(aie::vector<int16, 32>(max(*reinterpret_cast<v32int16*>(ramp), v32int16{})).get(0) == 0, "native vectors");
  puts("done");
}
