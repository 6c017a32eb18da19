"""The simulator and QEMU must give the same bits in the same number of instructions."""

import random

import numpy as np
import pytest

from fortlift.devices import coral_device
from tests.coral_simulator import instructions
from tests.coral_simulator.instructions import POOL_BYTES, RECORD_BYTES
from tests.coral_simulator.programs import assemble, build, load, variable
from tests.coral_simulator.qemu import run_on_both, run_on_qemu

ROOMY = coral_device(high_memory=True)
FAMILIES = [instructions.vector_arithmetic, instructions.vector_memory, instructions.scalar]


def disagreements(folder, family, seed: int) -> list[str]:
    rng, templates = random.Random(seed), list(family())
    cases = [instructions.case(template, rng) for template in templates * min(50, 3000 // len(templates))]
    data = variable("pool", POOL_BYTES) + variable("records", RECORD_BYTES * len(cases))
    elf = assemble(folder, instructions.program([code for _, code in cases]), ROOMY, data)
    pool = instructions.pool(rng)
    machine = load(elf, ROOMY)
    machine.write("pool", pool)
    counters = machine.run()
    expected, count = run_on_qemu(elf, {"pool": pool}, ["records"], ROOMY)
    assert counters.instructions == count
    ours, theirs = (
        np.frombuffer(records, np.uint32).reshape(len(cases), -1)
        for records in (machine.read("records"), expected["records"])
    )
    return [
        f"{name}: word {at} is {a[at]:#x}, not {b[at]:#x}"
        for (name, _), a, b in zip(cases, ours, theirs, strict=True)
        for at in np.flatnonzero(a != b)[:1]
    ]


@pytest.mark.parametrize("family", FAMILIES)
def test_random_instructions(tmp_path, family):
    assert disagreements(tmp_path, family, seed=1) == []


def test_every_entry_of_the_estimate_tables(tmp_path):
    source = """
        #include <riscv_vector.h>
        __attribute__((section(".data"))) float x[2048], y[2][2048];
        int main(void) {
          for (int i = 0; i < 2048; i += 32) {
            vfloat32m8_t v = __riscv_vle32_v_f32m8(x + i, 32);
            __riscv_vse32(y[0] + i, __riscv_vfrec7(v, 32), 32);
            __riscv_vse32(y[1] + i, __riscv_vfrsqrt7(v, 32), 32);
          }
          return 0;
        }
    """
    x = np.add.outer([0, 1, 2, 126, 127, 252, 253, 254], np.arange(256) / 256) * 2**23
    run_on_both(build(tmp_path, source), {"x": x.astype(np.uint32).tobytes()}, ["y"])


LOOPS = """
    #include <stdint.h>
    #define N 203
    #define DATA __attribute__((section(".data")))
    DATA struct { float f[3 * N]; int32_t i[N]; int16_t h[N]; uint8_t b[3 * N]; } in;
    DATA struct { float f[6][N]; int32_t i[5][N], sums[4]; uint8_t b[2][N]; int64_t wide[N]; } out;
    __attribute__((section(".extdata"))) float far[N];
    #define EACH for (int k = 0; k < N; k++)
    int main(void) {
      EACH out.f[0][k] = in.f[3 * k] * in.f[3 * k + 1] - in.f[3 * k + 2];
      EACH out.f[1][k] = in.f[in.b[k]] / (in.i[k] | 1);
      EACH if (in.f[k] > 0) out.f[2][k] = __builtin_sqrtf(in.f[k]);
      EACH out.f[3][k] = in.f[N - 1 - k] + k;
      EACH out.f[4][k] = __builtin_floorf(in.f[k] * 9) + __builtin_roundf(in.f[k + N] * 9);
      EACH far[k] = out.f[5][k] = __builtin_fmaxf(in.f[k], in.i[k] & 255);
      EACH out.i[0][k] = in.i[k] / 7 + in.i[k] % (in.b[k] + 1);
      EACH out.i[1][k] = (int32_t)(in.f[k] * 100) * in.h[k];
      EACH out.i[2][k] = __builtin_popcount(in.i[k]) + __builtin_bswap32(in.i[k]);
      EACH out.i[3][in.b[k] % N] = k;
      EACH out.b[0][k] = (in.b[3 * k] * 77 + in.b[3 * k + 1] * 150 + in.b[3 * k + 2] * 29) >> 8;
      EACH out.b[1][k] = in.h[k] < 0 ? 0 : in.h[k] > 255 ? 255 : in.h[k];
      EACH out.wide[k] = (int64_t)in.i[k] * (in.i[k] >> 9);
      int32_t dot = 0, most = 0, count = 0;
      EACH dot += in.h[k] * in.b[k], most = in.i[k] > most ? in.i[k] : most, count += in.f[k] < 0;
      out.sums[0] = dot, out.sums[1] = most, out.sums[2] = count;
      __builtin_memmove(out.i[4], in.i, in.b[0] + 200);
      __builtin_memmove(out.i[4] + 3, out.i[4], in.b[1] + 200);
      __builtin_memset(out.i[4] + 130, 7, in.b[2]);
      return 0;
    }
"""


@pytest.mark.parametrize("year", [2025, 2026])
def test_what_clang_vectorises(tmp_path, year):
    rng, device = np.random.default_rng(2), coral_device(year, high_memory=True)
    f, rest = rng.normal(size=609).astype(np.float32), rng.bytes(203 * 9)
    elf = build(tmp_path, LOOPS, device, flags=["-O3"])
    results, counters = run_on_both(elf, {"in": f.tobytes() + rest}, ["out", "far"], device)
    assert results["out"][: 4 * 203] == (f[0::3] * f[1::3] - f[2::3]).tobytes()
    assert counters.vector_elements > 3000
    assert counters.external_bytes_written == 4 * 203
