// What the stand-in must do because the chip does. Prints each line that is not so.
#include <stdio.h>

#include <aie_api/aie.hpp>

#include "fortlift_unaligned.h"

#define EXPECT(...) \
  if (!(__VA_ARGS__)) printf("line %d: %s\n", __LINE__, #__VA_ARGS__)

// In a template, so that an expression which does not compile is false.
#define COMPILES(...) \
  []<typename T>(T) { return requires(aie::vector<T, 16> v, aie::mask<sizeof(T) * 4> m) { __VA_ARGS__; }; }

namespace {

constexpr float inf = __builtin_inff();
using aie::rounding_mode, aie::saturation_mode;

template <typename T>
aie::vector<T, 16> all(T x) {
  return aie::broadcast<T, 16>(x);
}

float times(float a, float b) { return aie::mul(all(a), b).to_vector<float>().get(3); }
float narrowed(float x) { return aie::accum<accfloat, 16>(all(x)).to_vector<bfloat16>().get(5); }

void floats() {
  EXPECT(times(1.5f, -3.25f) == -4.875f);
  EXPECT(__builtin_isnan(times(inf, 2.0f)));
  EXPECT(!__builtin_signbit(times(-0.0f, 2.0f)));
  EXPECT(times(0x1.234567p-120f, 0x1p100f) == 0x1.22p-20f);  // the lower pieces underflow
  EXPECT(times(0x1p-70f, 0x1p-70f) == 0);
  EXPECT(aie::add(all(0x1p-127f), 0x1p-126f).get(0) == 0x1.8p-126f);
  EXPECT(aie::sub(all(0x1.8p-126f), 0x1p-126f).get(0) == 0);
  EXPECT(aie::add(all(1.0f), 0x1.8p-23f).get(0) == 1 + 0x1p-22f);
  EXPECT(aie::add(all(inf), 1.0f).get(0) == inf);
  EXPECT(aie::eq(all(inf), inf).empty() && aie::ge(all(inf), inf).empty());
  EXPECT(aie::lt(all(0x1p-126f), 0x1.8p-126f).full() && aie::gt(all(1.0f), 0.99999994f).empty());
  EXPECT(aie::max(all(-1.0f), 2.0f).get(0) == 2 && aie::min(all(-1.0f), 2.0f).get(0) == -1);
  // The small products are rounded to the last place of the large one.
  const aie::accum<accfloat, 16> minus_one(all(-1.0f));
  EXPECT(aie::mac(minus_one, all(1 + 0x1p-20f), all(1 + 0x1p-20f)).to_vector<float>().get(0) == 0x1p-19f);
  EXPECT(aie::mul(all(bfloat16(1.5f)), bfloat16(2.5f)).to_vector<float>().get(0) == 3.75f);
  EXPECT(aie::add(all(bfloat16(1.5f)), bfloat16(2.5f)).get(0) == 4);
}

// The stand-in has shorter ways for common terms. These lie just outside them.
void uncommon_terms() {
  const auto without = [](float total, bfloat16 a, bfloat16 b) {
    return aie::msc(aie::accum<accfloat, 16>(all(total)), all(a), b).to_vector<float>().get(7);
  };
  EXPECT(__builtin_isnan(without(1, inf, 0)));
  EXPECT(without(0x1.fffffep0f, 2, 1) == 0);                              // the total loses its last bit
  EXPECT(without(0x1p10f, 0x1.02p0f, 0x1.02p0f) == 0x1p10f - 0x1.04p0f);  // and here the product
  EXPECT(without(0x1.000002p-26f, 0x1p-133f, 0x1p107f) == 0);             // a denormal has the least exponent
  EXPECT(without(0x1.000002p-104f, 0x1p-104f, 1) == 0);
  EXPECT(!__builtin_signbit(without(-0.0f, 0, 1)));
  EXPECT(aie::add(all(0x1.8p127f), 0x1p127f).get(0) == inf);
}

// The adder's rule, one lane at a time and in doubles.
float by_the_rule(int exponent, double a, double b, double c = 0) {
  const double unit = __builtin_ldexp(1, (exponent < -126 ? -126 : exponent) - 23);
  const float sum = (__builtin_rint(a / unit) + __builtin_rint(b / unit) + __builtin_rint(c / unit)) * unit + 0.0;
  return __builtin_fabsf(sum) < 0x1p-126f ? 0 * sum : sum;
}

void adder() {
  EXPECT(aie::sub(all(1.0f), 0.99999994f).get(0) == 0);
  EXPECT(aie::add(all(1 + 0x1p-23f), 0x1p-24f).get(0) == 1 + 0x1p-23f);  // a tie goes by the smaller term alone
  EXPECT(!__builtin_signbit(aie::add(all(-0.0f), -0.0f).get(0)));
  EXPECT(__builtin_signbit(aie::sub(all(0x1p-126f), 0x1.8p-126f).get(0)));
  EXPECT(aie::add(all(0x1.fffffep127f), 0x1.fffffep126f).get(0) == inf &&
         __builtin_isnan(aie::sub(all(inf), inf).get(0)));
  EXPECT(aie::to_float(all(-33554430)).get(0) == -33554432);

  uint32 state = 1;
  const auto random = [&](int exponent) {
    state = state * 1664525 + 1013904223;
    return float(__builtin_ldexp(int32(state), exponent - 31 - int(state >> 8) % 12));
  };
  const auto bits = [](float x) { return __builtin_bit_cast(uint32, x); };
  const auto larger = [](int a, int b) { return a < b ? b : a; };
  for (int i = 0; i < 20000; ++i) {
    const float x = random(i % 266 - 138), y = random(i % 266 - 138), total = random(i % 9);
    const int exponent = larger(__builtin_ilogbf(x), __builtin_ilogbf(y));
    EXPECT(bits(aie::add(all(x), y).get(9)) == bits(by_the_rule(exponent, x, y)));

    const bfloat16 a = random(4), b = random(4), c = random(4), d = random(4);
    const int first = __builtin_ilogbf(a) + __builtin_ilogbf(b), second = __builtin_ilogbf(c) + __builtin_ilogbf(d);
    const int of_one = larger(__builtin_ilogbf(total), first);
    const aie::accum<accfloat, 16> start(all(total));
    EXPECT(aie::msc(start, all(a), b).to_vector<float>().get(2) == by_the_rule(of_one, total, -a * b));
    const float want = by_the_rule(larger(of_one, second), total, a * b, c * d);
    const auto left = aie::concat(all(a), all(c)), right = aie::concat(all(b), all(d));
    EXPECT(mac_elem_16_2(left, right, start).to_vector<float>().get(12) == want);

    auto rows = aie::zeros<bfloat16, 32>(), columns = rows;
    rows.set(a, 3 * 8 + 1), rows.set(c, 3 * 8 + 6), columns.set(b, 1 * 4 + 2), columns.set(d, 6 * 4 + 2);
    aie::mmul<4, 8, 4, bfloat16> block(start);
    block.mac(rows, columns);
    EXPECT(block.to_vector<float>().get(3 * 4 + 2) == want);
  }
}

void conversions() {
  EXPECT(aie::to_fixed(all(2.5f)).get(0) == 2 && aie::to_fixed(all(-2.75f)).get(0) == -3);
  EXPECT(aie::to_fixed(all(-123456.75f), 2).get(0) == -493827 && aie::to_fixed(all(3e9f)).get(0) == INT32_MAX);
  EXPECT(aie::to_fixed_floor(all(bfloat16(2.75f))).get(0) == 2 && aie::to_fixed(all(bfloat16(2.75f))).get(0) == 3);
  EXPECT(aie::to_fixed_floor(all(bfloat16(-2.25f))).get(0) == -3);
  EXPECT(aie::to_fixed(all(bfloat16(-0x1p31f))).get(0) == INT32_MIN);
  EXPECT(aie::to_float(all(16777219), 1).get(0) == 8388610 && aie::to_float(all(~0u)).get(0) == 0x1p32f);
  EXPECT(all(0x12345678).cast_to<int16>().get(1) == 0x1234 && all(int16(-1)).cast_to<uint16>().get(0) == 65535);
}

void modes() {
  EXPECT(aie::get_rounding() == rounding_mode::floor);
  EXPECT(narrowed(1.999f) == 0x1.fep0f && narrowed(-1.001f) == -0x1.02p0f);
  EXPECT(aie::downshift(all(-5), 1).get(0) == -3 && aie::logical_downshift(all(-1), 28).get(0) == 15);
  EXPECT(aie::upshift(all(3), 31).get(0) == INT32_MIN && aie::downshift(all(-5), 40).get(0) == -1);
  EXPECT(aie::mul(all(int16(300)), int16(300)).to_vector<int32>(4).get(0) == 90000);  // it is only a cast
  EXPECT(aie::mul(all(-70000), all(4000000000u)).to_vector<int32>(40).get(1) == -255);

  const struct {
    rounding_mode mode;
    int32 quarters[6];  // of -10, -6, -5, 5, 6 and 10
  } cases[] = {
      {rounding_mode::ceil, {-2, -1, -1, 2, 2, 3}},           {rounding_mode::symmetric_floor, {-2, -1, -1, 1, 1, 2}},
      {rounding_mode::symmetric_ceil, {-3, -2, -2, 2, 2, 3}}, {rounding_mode::negative_inf, {-3, -2, -1, 1, 1, 2}},
      {rounding_mode::positive_inf, {-2, -1, -1, 1, 2, 3}},   {rounding_mode::symmetric_zero, {-2, -1, -1, 1, 1, 2}},
      {rounding_mode::symmetric_inf, {-3, -2, -1, 1, 2, 3}},  {rounding_mode::conv_odd, {-3, -1, -1, 1, 1, 3}},
      {rounding_mode::conv_even, {-2, -2, -1, 1, 2, 2}},
  };
  for (const auto& [mode, quarters] : cases) {
    aie::set_rounding(mode);
    const auto got = aie::downshift(aie::vector<int32, 8>(-10, -6, -5, 5, 6, 10, 0, 0), 2);
    for (int i = 0; i < 6; ++i) EXPECT(got.get(i) == quarters[i]);
  }
  EXPECT(narrowed(1.999f) == 2 && narrowed(-1.001f) == -1);

  aie::set_saturation(saturation_mode::saturate);
  EXPECT(aie::upshift(all(3), 31).get(0) == INT32_MAX && aie::upshift(all(-3), 31).get(0) == INT32_MIN);
  EXPECT(aie::mul(all(-300), 300).to_vector<uint16>().get(0) == 0);
  aie::set_saturation(saturation_mode::symmetric);
  EXPECT(aie::upshift(all(-3), 31).get(0) == -INT32_MAX);
}

void lanes() {
  alignas(32) int32 memory[32];
  for (int i = 0; i < 32; ++i) memory[i] = i;
  const auto a = aie::load_v<16>(memory), b = aie::load_v<16>(memory + 16);
  const auto chosen = aie::select(a, b, aie::mask<16>::from_uint32(0b10));
  EXPECT(chosen.get(0) == 0 && chosen.get(1) == 17);
  EXPECT(aie::lt(a, 3).to_uint32() == 7 && aie::lt(a, 3).count() == 3 && aie::neq(a, b).full());
  EXPECT(aie::eq(aie::shuffle_down_fill(a, b, 3), fortlift::unaligned::load(memory + 3)).full());
  EXPECT(aie::shuffle_up_fill(b, a, 3).get(0) == 13 && aie::shuffle_down_rotate(a, 3).get(15) == 2);
  EXPECT(aie::interleave_zip(a, b, 1).second.get(1) == 24 && aie::interleave_unzip(a, b, 1).second.get(9) == 19);
  EXPECT(aie::interleave_zip(a, b, 4).first.get(5) == 17 && aie::interleave_unzip(a, b, 4).first.get(5) == 9);
  EXPECT(aie::concat(a, b).extract<8>(3).get(1) == 25 && all(0).insert(1, a.extract<8>(0)).get(10) == 2);
  EXPECT(aie::reduce_add(a) == 120 && aie::reduce_max(a) == 15 && aie::reduce_min(aie::to_float(b)) == 16);
  EXPECT(b.extract<8>(1).grow<16>().get(7) == 31);
}

void every_misalignment() {
  for (int start = 0; start <= 16; ++start) {
    alignas(32) int32 memory[32];
    for (int i = 0; i < 32; ++i) memory[i] = i;
    const auto loaded = fortlift::unaligned::load(memory + start);
    fortlift::unaligned::store(memory + start, aie::add(loaded, 100));
    for (int i = 0; i < 16; ++i) EXPECT(loaded.get(i) == start + i);
    for (int i = 0; i < 32; ++i) EXPECT(memory[i] == i + (i >= start && i < start + 16 ? 100 : 0));
  }
}

void counters() {
  alignas(32) float memory[16] = {};
  aie_sim::Counters& used = aie_sim::core.counters = {};
  const auto v = aie::load_v<16>(memory);
  aie::store_v(memory, aie::add(v, aie::mul(v, v).to_vector<float>()));
  EXPECT(used.vector_elements == 32);
}

void absences() {
  EXPECT(COMPILES(aie::add(v, v), m & m, aie::bit_and(1, v), aie::upshift(v, 1))(1));
  EXPECT(!COMPILES(v)(1.0) && !COMPILES(v)(int64_t{1}));
  EXPECT(!COMPILES(m ^ m)(1) && !COMPILES(v + v)(1) && !COMPILES(v.lanes_)(1));
  EXPECT(!COMPILES(aie::bit_and(v, v))(1.0f) && !COMPILES(aie::upshift(v, 1))(1.0f));
  EXPECT(!COMPILES(aie::upshift(v, v))(1) && !COMPILES(aie::bit_and(v, 1))(1));
  EXPECT(!COMPILES(aie::add(v, 1))(1.0f) && !COMPILES(aie::neg(v))(1u));
  EXPECT(!COMPILES(v = aie::mul(v, v))(1) && !COMPILES(aie::mul(v, 2))(1.0f));
}

}  // namespace

int main() {
  floats();
  uncommon_terms();
  adder();
  conversions();
  modes();
  lanes();
  every_misalignment();
  counters();
  absences();
  puts("done");
}
