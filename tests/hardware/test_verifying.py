"""The checks on what AMD's tools make, against streams from the real aie-translate and objects from a real clang."""

import sys

import pytest

from fortlift.driver.hardware.stack import stack_needs
from fortlift.driver.hardware.verify import disagreement
from tests.support import ROOT, execute, write

PARAMETER, QUEUE = 0x200400, 0x1D214


def recorded(name):
    return [int(word, 16) for word in (ROOT / f"tests/simulator/designs/{name}.words").read_text().split()]


@pytest.mark.parametrize("name", ["single", "array16", "pipeline"])
def test_another_channel_is_noticed(name):
    words = recorded(name)
    assert disagreement(words, words) is None
    assert "DMA channels" in disagreement(words, [QUEUE + 8 if word == QUEUE else word for word in words])
    assert "cannot read" in disagreement(words, words[:-1])


def test_parameters_may_be_written_in_a_block_but_not_elsewhere():
    header = [0x06030100, 0x101, 2, 64]
    ours = [*header, 0, 0, PARAMETER, 0, 7, 24, 0, 0, PARAMETER + 4, 0, 8, 24]
    assert disagreement(ours, [*header, 1, 0, PARAMETER, 24, 7, 8]) is None
    assert "parameters elsewhere" in disagreement(ours, [*header, 1, 0, PARAMETER + 4, 24, 7, 8])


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
