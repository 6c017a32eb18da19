"""What the simulator refuses and counts, its DMA engine, and its interface."""

import random
import re
import struct

import pytest

from fortlift.devices import coral_device
from fortlift.driver import coral_simulator
from fortlift.simulator.coral import build as simulator
from fortlift.simulator.coral.wrapper import CoralFault
from tests.coral_simulator.programs import assemble, build, load, variable
from tests.support import execute, write

E32 = "vsetivli t0, 4, e32, m1, ta, ma;"
WITH_DMA = coral_device(dma=True)


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("li a0, 0x17ffe; lw a1, 0(a0)", "load of 4 bytes at 0x17ffe goes past the end of DTCM"),
        (f"{E32} li a0, 0x17ff8; vse32.v v8, (a0)", "store of 16 bytes at 0x17ff8 goes past the end of DTCM"),
        (f"{E32} li a0, 0x203ffff0; li a1, 8; vlse32.v v8, (a0), a1", "past the end of external SRAM"),
        ("li a0, 0x8000; lw a1, 0(a0)", "outside ITCM, DTCM and external SRAM"),
        ("sw a0, 64(zero)", "in ITCM, which the core cannot write"),
        ("li a0, 0x40050004; lw a1, 0(a0)", "this device has no DMA engine"),
        ("li a0, 0x1000; jr a0", "control passes to 0x1000, where there is no code"),
        (".word 0x02107053", "illegal instruction 0x02107053"),  # fadd.d
        (".word 0x00010001", "no compressed instructions"),
        ("rdcycle a0", "no CSR 0xc00"),
        ("vsetivli t0, 4, e64, m1, ta, ma; vadd.vv v8, v8, v8", "at most 32 bits"),
        ("vsetivli t0, 4, e16, m1, ta, ma; vfadd.vv v8, v8, v8", "floats have 32 bits"),
        (f"{E32} vwadd.vv v8, v16, v24", "no elements of 64 bits"),
        ("vsetivli t0, 4, e32, m4, ta, ma; vadd.vv v9, v8, v8", "a group of 4 cannot start at v9"),
        ("csrwi frm, 5; fadd.s ft0, ft0, ft0", "5 is not a rounding mode"),
        ("li a0, 0x600; csrc mstatus, a0; vsetivli t0, 4, e32, m1, ta, ma", "mstatus.VS is off"),
        ("vsetivli t0, 4, e64, m1, ta, ma; vl8re32.v v8, (gp)", "vtype is not set"),
        ("vsetivli t0, 0, e32, m1, ta, ma; vse32.v v8, (gp)", "vl = 0 hangs the core"),
        ("vsetivli t0, 2, e32, m8, ta, ma; vluxei32.v v8, (gp), v16", "32-bit elements with vl = 2 loads nothing"),
        ("vsetivli t0, 1, e16, m1, ta, ma; vloxei8.v v8, (gp), v16, v0.t", "16-bit elements with vl = 1 loads nothing"),
        ("vsetivli t0, 2, e32, m1, ta, ma; vsoxei32.v v8, (gp), v16", "store of 32-bit elements with vl = 2 hangs"),
        ("vsetivli t0, 8, e16, m1, ta, ma; vfwcvt.f.x.v v8, v16", "floats and 16-bit integers hangs the core"),
        ("vsetivli t0, 8, e16, m1, ta, ma; vfncvt.rtz.x.f.w v8, v16", "floats and 16-bit integers hangs the core"),
        ("vsetivli t0, 4, e16, m1, ta, ma; vmv.v.i v8, -1; vmv.x.s a0, v8", "drops the sign of an element of 16 bits"),
        ("1: j 1b", "waits for ever"),
        ("1: nop; j 1b", "has not halted after 1000 instructions"),
        ("ebreak", "ebreak"),
    ],
)
def test_a_fault_names_its_place_and_cause(tmp_path, code, cause):
    with pytest.raises(CoralFault, match=rf"^pc 0x\w+ \(main\+0x\w+\): .*{re.escape(cause)}"):
        load(assemble(tmp_path, code)).run(limit=1000)


def test_the_2025_core_has_no_vector_floats(tmp_path):
    elf = assemble(tmp_path, f"{E32} vadd.vv v8, v8, v8; vfadd.vv v8, v8, v8")
    load(elf).run()
    with pytest.raises(CoralFault, match=r"main\+0x8.*Zve32x"):
        load(elf, coral_device(2025)).run()


def test_stack_overflow(tmp_path):
    source = """
        int depth = 3;
        __attribute__((noinline)) int down(int n) { volatile int room[20] = {n}; return n ? down(n - 1) * room[0] : 0; }
        int main(void) { return down(depth); }
    """
    machine = load(build(tmp_path, source, stack_bytes=1024))
    assert 4 * 80 < machine.run().stack_bytes <= 1024
    machine.write("depth", struct.pack("<i", 30))
    with pytest.raises(CoralFault, match=r"\(down\+0x\w+\): stack overflow: \d+ bytes are needed, and there are 1024"):
        machine.run()


def test_each_run_clears_bss_and_keeps_data(tmp_path):
    source = "int kept = 1, cleared[70]; int main(void) { kept += ++cleared[69]; return kept == 4 ? -7 : 0; }"
    machine = load(build(tmp_path, source))
    assert machine.run() == machine.run()
    with pytest.raises(CoralFault, match=r"^main returned -7$"):
        machine.run()


def test_arithmetic_on_addresses_is_not_counted(tmp_path):
    source = """
        int n = 100, x[300] = {1}, y[100] = {1};
        int main(void) { for (int i = 0; i < n; i++) y[i] = (x[3 * i] ^ 5) * x[3 * i + 1]; return 0; }
    """
    scalar, vector = (load(build(tmp_path, source, flags=[flag])).run() for flag in ("-fno-vectorize", "-O2"))
    assert (scalar.scalar_elements, scalar.vector_elements) == (200, 0)
    assert vector.vector_elements > 9 * vector.scalar_elements


def test_the_host_stays_in_bounds_too(tmp_path):
    machine = load(assemble(tmp_path, "", data=variable("x", 8)))
    with pytest.raises(CoralFault, match="x has 8 bytes, not 9"):
        machine.write("x", bytes(9))
    with pytest.raises(CoralFault, match="no symbol y"):
        machine.read("y")
    with pytest.raises(CoralFault, match="past the end of DTCM"):
        machine.read(0x17FFF, 2)


def test_a_program_for_high_memory_does_not_load_in_the_default_map(tmp_path):
    with pytest.raises(CoralFault, match=r"an ELF segment .* is outside"):
        load(assemble(tmp_path, "", coral_device(high_memory=True)))


def test_a_damaged_elf_is_refused_or_runs(tmp_path):
    elf = assemble(tmp_path, f"{E32} la a0, x;" + "vle32.v v8, (a0); vadd.vv v8, v8, v8;" * 30, data=variable("x", 64))
    whole, rng, refused = elf.read_bytes(), random.Random(1), 0
    for _ in range(200):
        damaged = bytearray(whole[: rng.choice([len(whole)] * 9 + [rng.randrange(1, len(whole))])])
        for _ in range(5):
            damaged[rng.randrange(len(damaged))] = rng.randrange(256)
        try:
            coral_simulator.load(bytes(damaged)).run(limit=1000)
        except CoralFault:
            refused += 1
    assert 50 < refused < 200


def with_dma(folder, meanwhile: str = "", wait: str = "while (!(dma[1] & 2)) {}", offset: int = 0):
    source = f"""
        __attribute__((section(".extdata"), aligned(16))) char far[1024] = {{1, 2, 3}}, back[1024];
        _Alignas(16) volatile char near[1024], other;
        _Alignas(32) volatile unsigned chain[2][8];
        int main(void) {{
          volatile unsigned* dma = (unsigned*)0x40050000;
          chain[0][0] = (unsigned)far + {offset}, chain[0][1] = chain[1][0] = (unsigned)near;
          chain[0][2] = chain[1][2] = 4 << 24 | 1024, chain[0][3] = (unsigned)chain[1], chain[1][1] = (unsigned)back;
          dma[2] = (unsigned)chain;
          dma[0] = 3;
          {meanwhile};
          {wait};
          return 0;
        }}
    """
    return load(build(folder, source, WITH_DMA), WITH_DMA)


def test_dma_follows_a_chain_while_the_core_works(tmp_path):
    idle, busy = (
        with_dma(tmp_path).run(),
        (machine := with_dma(tmp_path, "for (int i = 0; i < 200; i++) other = i")).run(),
    )
    assert machine.read("back") == bytes([1, 2, 3]) + bytes(1021)
    assert (busy.dma_bytes, busy.external_bytes_read, busy.external_bytes_written) == (2048, 1024, 1024)
    assert busy.cycles == pytest.approx(idle.cycles, abs=20)
    assert idle.cycles > 128 * 7


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        ({"meanwhile": "other = near[5]"}, "load at .* races with the DMA transfer"),
        ({"meanwhile": "chain[1][1] = 0"}, "store at .* races with the DMA transfer"),
        ({"meanwhile": "dma[0] = 3"}, "started again"),
        ({"wait": ""}, "halts before it has seen the DMA engine finish"),
        ({"offset": 4}, "not whole aligned beats"),
    ],
)
def test_mistakes_with_dma(tmp_path, mistake, cause):
    with pytest.raises(CoralFault, match=cause):
        with_dma(tmp_path, **mistake).run()


def test_a_fortran_program_that_traps_and_flushes_denormals_can_link_it(tmp_path):
    elf = build(tmp_path, "float x[2] = {1e-38f, 1}; int main(void) { x[0] /= 4; x[1] /= x[1] - 1; return 0; }")
    glue = f"""
        #include "coral_sim.h"
        static const unsigned char elf[] = {{{", ".join(map(str, elf.read_bytes()))}}};
        void simulate_(uint32_t* x) {{
          coral_sim_config config = coral_sim_default_config();
          coral_sim* sim = coral_sim_create(elf, sizeof elf, &config);
          uint32_t address, bytes;
          if (!coral_sim_symbol(sim, "x", &address, &bytes) && !coral_sim_run(sim, 0))
            coral_sim_read(sim, address, x, bytes);
          coral_sim_destroy(sim);
        }}
    """
    sources = [
        write(tmp_path, "main.f90", "integer x(2)\ncall simulate(x)\nprint *, x\nend\n"),
        write(tmp_path, "glue.c", glue),
    ]
    flags = ["-Ofast", "-ffpe-trap=zero", f"-I{simulator.INCLUDE_DIRECTORY}"]
    execute(tmp_path, "gfortran", *flags, *sources, coral_simulator.machine_object(), *simulator.LINK_FLAGS).succeeded()
    expected = struct.unpack("<2i", struct.pack("<2f", 1e-38 / 4, float("inf")))
    got = [int(word) for word in execute(tmp_path, "./a.out").succeeded().stdout.split()]
    assert got == pytest.approx(expected, abs=1)
