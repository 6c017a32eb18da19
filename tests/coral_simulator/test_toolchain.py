"""The ELF's layout, its limits, and its stack."""

import struct
import sys

import pytest

from fortlift.backend_coral.layout import DoesNotFit, read_layout
from fortlift.devices import CORAL, coral_device
from fortlift.diagnostics import FortliftError
from tests.coral_simulator.programs import assemble, build, load
from tests.coral_simulator.qemu import run_on_both


def test_data_goes_where_its_section_says(tmp_path):
    source = """
        const float weights[3000] = {1};
        __attribute__((section(".data"))) int input_0;
        __attribute__((section(".extdata"))) float output_0[50000];
        int main(void) { output_0[49999] = weights[input_0]; return 0; }
    """
    elf = build(tmp_path, source)
    layout = read_layout(elf)
    assert layout.itcm < 256
    assert layout.external == 200000
    assert CORAL.dtcm.start <= layout.symbols["weights"].address < CORAL.dtcm.end
    assert (layout.symbols["input_0"].section, layout.symbols["output_0"].address) == (".data", CORAL.external.start)
    machine = load(elf)
    machine.run()
    assert machine.read("output_0")[-4:] == struct.pack("<f", 1)
    assert machine.read(machine.symbol("_halt")[0], 4) == struct.pack("<I", 0x08000073)


@pytest.mark.parametrize(
    ("code", "data", "memory", "size"),
    [
        (".rept 2100; nop; .endr", "", "ITCM", 8400),
        ("", ".zero 40000", "DTCM", 40000),
        ("", '.section .extbss, "aw", @nobits; .zero 5000000', "external SRAM", 5000000),
    ],
)
def test_an_overflow_carries_the_sizes(tmp_path, code, data, memory, size):
    with pytest.raises(DoesNotFit, match=rf"needs \d+ bytes of {memory}") as caught:
        assemble(tmp_path, code, data=data)
    assert list(caught.value.excess) == [memory]
    assert size <= caught.value.excess[memory][0] < size + 200
    assert not (tmp_path / "program.elf").exists()


def test_high_memory_holds_more(tmp_path):
    device = coral_device(high_memory=True)
    assert load(assemble(tmp_path, ".rept 3000; nop; .endr", device, ".zero 900000"), device).run().instructions > 3000


SPILLS = """
    #include <riscv_vector.h>
    float x[64] = {1};
    __attribute__((noinline)) int inner(int n) { volatile int room[1000]; room[n] = 0; return room[n]; }
    int main(void) {
      vfloat32m8_t kept = __riscv_vle32_v_f32m8(x, 32);
      __riscv_vse32(x + inner(x[0]), kept, 32);
      return 0;
    }
"""


def test_the_stack_is_as_large_as_the_code_needs(tmp_path):
    elf = build(tmp_path, SPILLS)
    assert 4000 + 128 < load(elf).run().stack_bytes == read_layout(elf).stack


def test_a_given_stack_that_is_too_small(tmp_path):
    with pytest.raises(DoesNotFit, match="bytes of stack, which has 4096"):
        build(tmp_path, SPILLS, stack_bytes=4096)


@pytest.mark.parametrize(
    "source",
    [
        "int n; int f(int k) { return k < 2 ? k : f(k - 1) * f(k - 2); } int main(void) { return f(n); }",
        "int (*f)(void); int main(void) { return f() + 1; }",
        "int n; int main(void) { volatile char room[n]; return room[n / 2]; }",
    ],
)
def test_a_stack_with_no_bound_must_be_given_a_size(tmp_path, source):
    with pytest.raises(FortliftError, match="its stack must be given a size"):
        build(tmp_path, source)


def test_doubles_and_long_division_come_from_the_run_time_library(tmp_path):
    source = """
        double x = 0.1;
        long long n = 1000000000000;
        int main(void) { x = x * x + 3 / x; n /= n % 1009; return 0; }
    """
    results, _ = run_on_both(build(tmp_path, source), {}, ["x", "n"])
    assert results == {"x": struct.pack("<d", 0.1 * 0.1 + 3 / 0.1), "n": struct.pack("<q", 10**12 // (10**12 % 1009))}


def test_without_ziglang_the_message_says_how_to_get_it(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "ziglang", None)
    with pytest.raises(FortliftError, match=r"^[^\n]*pip install '\.\[coral\]'$"):
        build(tmp_path, "int main(void) { return 0; }")
