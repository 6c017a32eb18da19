"""Each program prints the same when its loops are replaced by their nests."""

import re
from pathlib import Path

import pytest

from fortlift.frontend.fortran.options import SourceOptions
from fortlift.frontend.fortran.source import read_source
from tests.frontend.back_to_fortran import translate
from tests.support import run_gfortran

PROGRAMS = Path(__file__).with_name("programs")
FLAGS = ("-ffree-line-length-none", "-fno-range-check", "-fcheck=bounds", "-fwrapv", "-w")


def numbers(output):
    return [float(word) for word in re.findall(r"-?\d+\.\d*(?:E[-+]\d+)?", output)]


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        *((path.name, ()) for path in sorted(PROGRAMS.iterdir())),
        ("kinds.f90", ("-fdefault-real-8", "-fdefault-double-8", "-fdefault-integer-8")),
        ("calls.f90", ("-fdefault-integer-8",)),
    ],
)
def test_nests_compute_what_their_loops_do(tmp_path, name, flags):
    text = (PROGRAMS / name).read_text()
    translated, count = translate(read_source(text, name, SourceOptions.from_flags(name, flags)))
    assert count == text.count("!$omp target")
    expected = run_gfortran(tmp_path / "loops", text, *FLAGS, *flags, openmp=False).succeeded().stdout
    found = run_gfortran(tmp_path / "nests", translated, *FLAGS, *flags, openmp=False).succeeded().stdout
    assert expected.count("\n") >= count
    for got, want in zip(found.splitlines(), expected.splitlines(), strict=True):
        # Only lines that say so may differ by rounding.
        if "roughly" in want:
            assert numbers(got) == pytest.approx(numbers(want), rel=4e-7)
        else:
            assert got.split() == want.split()
