"""The cycle model, against figures measured on the RTL (RvvCoreMiniAxi of August 2026, under Verilator)."""

from dataclasses import replace

import pytest

from fortlift.devices import CORAL
from tests.coral_simulator.programs import assemble, build, load, variable

VECTOR_SAXPY = """
    for (size_t vl; n; n -= vl, x += vl, y += vl) {
      vl = __riscv_vsetvl_e32LMUL(n);
      vfloat32LMUL_t u = __riscv_vle32_v_f32LMUL(x, vl), v = __riscv_vle32_v_f32LMUL(y, vl);
      __riscv_vse32(y, __riscv_vfmacc(v, a, u, vl), vl);
    }"""
PLAIN_SAXPY = "for (size_t i = 0; i < n; i++) y[i] = __builtin_fmaf(a, x[i], y[i]);"
SAXPY = {"scalar": 12021, "m1": 4502, "m2": 2500, "auto": 2501, "m4": 1508, "m8": 1068}


@pytest.mark.parametrize("variant", SAXPY)
def test_saxpy_is_within_a_tenth_of_the_rtl(tmp_path, variant):
    source = f"""
        #include <riscv_vector.h>
        __attribute__((section(".data"), aligned(16))) float input[1000], output[1000];
        __attribute__((noinline)) void saxpy(size_t n, float a, const float* restrict x, float* restrict y) {{
          {VECTOR_SAXPY.replace("LMUL", variant) if variant.startswith("m") else PLAIN_SAXPY}
        }}
        int main(void) {{ saxpy(1000, 2.5f, input, output); return 0; }}
    """
    counters = load(build(tmp_path, source, flags=["-fno-vectorize"] if variant == "scalar" else [])).run()
    assert counters.cycles == pytest.approx(SAXPY[variant], rel=0.1)
    assert (counters.scalar_elements, counters.vector_elements) == ((1000, 0) if variant == "scalar" else (0, 1000))


def steady_costs(folder, snippets: list[tuple[int, str]], device=CORAL) -> list[float]:
    """For each LMUL and code, the difference in mcycle between 12 and 4 repeats, over 8."""
    lines = ["la a0, near; addi a1, a0, 4; li a2, 8; li a3, 64; li a4, 0x1fffffff; li a5, 0x20000000; la a6, times"]
    for lmul, code in snippets:
        for repeats in (4, 12):
            lines.append(f"vsetvli t0, zero, e32, m{lmul}, ta, ma; csrr t5, mcycle\n.rept {repeats}\n{code}\n.endr")
            lines.append("csrr t6, mcycle; sub t6, t6, t5; sw t6, 0(a6); addi a6, a6, 4")
    data = variable("near", 2048) + variable("times", 8 * len(snippets))
    machine = load(assemble(folder, "\n".join(lines), device, data), device)
    machine.run()
    times = memoryview(machine.read("times")).cast("i")
    return [(long - short) / 8 for short, long in zip(times[::2], times[1::2], strict=True)]


AT_LMUL_1_AND_8 = {
    "vle32.v v8, (a0)": (3, 10),
    "vle32.v v8, (a1)": (4, 11),
    "vse32.v v8, (a0)": (4, 11),
    "vlse32.v v8, (a0), a2": (4, 18),
    "vlse32.v v8, (a0), a3": (6, 34),
    "vadd.vv v8, v16, v24": (1, 4),
    "vmul.vv v8, v16, v24": (1, 4),
    "vfadd.vv v8, v16, v24": (1, 4),
    "vfmacc.vv v8, v16, v24": (6, 6),
    "vfmacc.vf v8, fa0, v24": (6, 6),
    "vfdiv.vv v8, v16, v24": (14, 112),  # as measured on varied operands; a few take only 9 a register
    "vfsqrt.v v8, v16": (14, 112),
    "vfredusum.vs v8, v16, v24": (12, 96),
    "vslide1down.vx v8, v16, a2": (5, 26),
    # Chains, which show latencies
    "vadd.vv v8, v8, v16": (4, 4),
    "vand.vv v8, v8, v16": (3, 4),
    "vmul.vv v8, v8, v16": (4, 4),
    "vfcvt.f.x.v v8, v8": (6, 6),
    "vfrec7.v v8, v8": (7, 8),
    "vmflt.vv v0, v8, v16; vmerge.vvm v8, v8, v16, v0": (9, 16),
    "vmv.x.s t0, v8; vmv.s.x v8, t0": (10, 10),
    "vcpop.m t0, v8; add t1, t0, t0": (9, 12),
}
SCALAR = {
    "addi t0, a0, 1; addi t1, a0, 1; addi t2, a0, 1; addi t3, a0, 1": 1,
    "addi t0, t0, 1": 1,
    "mul t0, t0, a2": 2,
    "div t0, a4, a2": 33,
    "lw t0, 0(a0); lw t1, 0(a0)": 2 * 3,
    "flw ft0, 0(a0); flw ft1, 0(a0)": 2 * 3,
    "lw t0, 0(a0); add t1, t1, t0": 4,
    "fcvt.s.w ft0, t0": 5,
    "beq zero, zero, 1f; nop; 1:": 5,
    "auipc t0, 0; jr 8(t0)": 7,
    "sw t0, 0(a0)": 2,
    "fadd.s ft0, ft0, ft1": 2,
    "fmadd.s ft0, ft1, ft2, ft3": 2,
    "fdiv.s ft0, ft1, ft2": 15,
    "vsetvli t0, a2, e32, m1, ta, ma": 1,
}


def test_the_measured_vector_costs(tmp_path):
    costs = steady_costs(tmp_path, [(lmul, code) for code in AT_LMUL_1_AND_8 for lmul in (1, 8)])
    assert dict(zip(AT_LMUL_1_AND_8, zip(costs[::2], costs[1::2], strict=True), strict=True)) == AT_LMUL_1_AND_8


def test_the_measured_scalar_costs(tmp_path):
    assert dict(zip(SCALAR, steady_costs(tmp_path, [(1, code) for code in SCALAR]), strict=True)) == SCALAR


@pytest.mark.parametrize(("wait", "costs"), [(0, [26, 27, 2 * 6]), (10, [106, 107, 2 * 16])])
def test_the_measured_costs_of_external_memory(tmp_path, wait, costs):
    snippets = [(8, "vle32.v v8, (a5)"), (8, "vse32.v v8, (a5)"), (1, "lw t0, 0(a5); lw t1, 0(a5)")]
    assert steady_costs(tmp_path, snippets, replace(CORAL, external_wait=wait)) == costs


def test_arithmetic_overlaps_loads(tmp_path):
    assert steady_costs(tmp_path, [(8, "vle32.v v8, (a0); vfadd.vv v16, v24, v24")]) == [10]
