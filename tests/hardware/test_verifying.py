"""The checks on what AMD's tools make, against streams from the real aie-translate and objects from a real clang."""

import struct
import sys

import pytest

from fortlift.diagnostics import FortliftError
from fortlift.driver.hardware.releases import accept_release
from fortlift.driver.hardware.stack import stack_needs
from fortlift.driver.hardware.verify import disagreement, records, verify_configuration, verify_design
from fortlift.simulator.aie.configuration import build_configuration
from fortlift.simulator.aie.reader import read_design
from tests.support import ROOT, execute, write

PARAMETER, QUEUE = 0x200400, 0x1D214


def recorded(name):
    return [int(word, 16) for word in (ROOT / f"tests/simulator/designs/{name}.words").read_text().split()]


def stream(*words):
    return [0x06030100, 0x101, 1, 16 + 4 * len(words), *words]


@pytest.mark.parametrize("name", ["single", "array16", "pipeline"])
def test_another_channel_is_noticed(name):
    words = recorded(name)
    assert disagreement(words, words) is None
    assert "DMA channels" in disagreement(words, [QUEUE + 8 if word == QUEUE else word for word in words])
    assert "cannot read" in disagreement(words, words[:-1])


@pytest.mark.parametrize(
    ("damage", "complaint"),
    [
        (lambda data: data[:-4], "has only"),
        (lambda data: data[:16] + b"\4" + data[17:], "in a format that fortlift cannot read"),
        (lambda data: data.replace(struct.pack("<I", 0x220000), struct.pack("<I", 0x320000)), r"load tile \(0, 2\)"),
    ],
)
def test_a_configuration_must_load_every_core(tmp_path, damage, complaint):
    design, release = ROOT / "tests/simulator/designs/single.mlir", accept_release("1.4.4")
    whole = build_configuration(read_design(design))
    verify_configuration(design, write(tmp_path, "single.cfg", whole), release)
    with pytest.raises(FortliftError, match=complaint):
        verify_configuration(design, write(tmp_path, "single.cfg", damage(whole)), release)


def what_a_core_gets(words):
    """Its single writes in order, and its descriptors without their buffers' addresses."""
    in_core = [record for record in records(words) if 0x200000 <= record[2] <= 0x232000]
    descriptors = {each[2]: (each[4] & 0x3FFF, *each[5:]) for each in in_core if each[2] >> 8 == 0x21D0}
    return [list(record) for record in in_core if record[0] != 1], descriptors


def test_the_simulator_loads_a_core_as_mlir_aie_does(tmp_path):
    """The recording has 16 bytes of zeros for Peano's code, and as many for its tables."""
    design, theirs = ROOT / "tests/simulator/designs/single.mlir", recorded("single_configuration")
    file = write(tmp_path, "single.cfg", struct.pack(f"<{len(theirs)}I", *theirs))
    verify_configuration(design, file, accept_release("1.4.4"))
    ours = memoryview(build_configuration(read_design(design))).cast("I")
    writes, descriptors = what_a_core_gets(theirs)
    assert (len(writes), len(descriptors)) == (40, 6)
    assert what_a_core_gets(ours) == (writes, descriptors)


def test_parameters_may_be_written_in_a_block_but_not_elsewhere():
    ours = stream(0, 0, PARAMETER, 0, 7, 24, 0, 0, PARAMETER + 4, 0, 8, 24)
    assert disagreement(ours, stream(1, 0, PARAMETER, 24, 7, 8)) is None
    assert "parameters elsewhere" in disagreement(ours, stream(1, 0, PARAMETER + 4, 24, 7, 8))


@pytest.mark.parametrize(
    ("damage", "complaint"),
    [
        (lambda data: b"", "single.bin is empty"),
        (lambda data: data[:9], "ends within its header, after 9 bytes"),
        (lambda data: data[:16], "has only 16 of its 444 bytes"),
        (lambda data: data[:-1], "has only 443 of its 444 bytes"),
        (lambda data: bytes(len(data)), "cannot read"),
        (lambda data: data.hex("\n", 4).encode(), "cannot read"),
        (lambda data: data[:2] + b"\4" + data[3:], "another chip or format"),
        (lambda data: struct.pack("<4I", *stream()), "starts no transfer"),
    ],
)
def test_a_damaged_stream_is_called_what_it_is(tmp_path, damage, complaint):
    words = recorded("single")
    file = write(tmp_path, "single.bin", damage(struct.pack(f"<{len(words)}I", *words)))
    with pytest.raises(FortliftError, match=complaint) as refusal:
        verify_design(ROOT / "tests/simulator/designs/single.mlir", file, tmp_path, accept_release("1.4.4"))
    assert "pip install" not in str(refusal.value)


def test_a_stack_is_bounded_through_calls_and_tables(tmp_path):
    frame = "volatile char frame[{}]; frame[i] = 1;".format
    library = f"""
        int deep(int i) {{ {frame(4000)} return frame[0]; }}
        int unused(int i) {{ {frame(30000)} return frame[0]; }}
        int take(int (*const* table)(int), int i) {{ {frame(1000)} return table[i](i) + frame[0]; }}
    """
    kernels = f"""
        int deep(int), take(int (*const*)(int), int);
        static int small(int i) {{ {frame(100)} return frame[0]; }}
        static int large(int i) {{ {frame(2000)} return deep(i) + frame[0]; }}
        static int (*const table[])(int) = {{small, large}};
        int entry(int i) {{ return take(table, i) + 1; }}
    """
    zig = [sys.executable, "-m", "ziglang"]
    flags = ["--target=riscv32-none-elf", "-O2", "-ffunction-sections", "-fdata-sections", "-c"]
    sources = [write(tmp_path, "library.c", library), write(tmp_path, "kernels.c", kernels)]
    execute(tmp_path, *zig, "clang", *flags, "-fstack-size-section", *sources).succeeded()
    execute(tmp_path, *zig, "ld.lld", "-r", "kernels.o", "library.o", "-o", "all.o").succeeded()
    assert 7000 <= stack_needs(tmp_path / "all.o")["entry"] < 7200

    execute(tmp_path, *zig, "clang", *flags, "kernels.c").succeeded()
    assert stack_needs(tmp_path / "kernels.o") is None
