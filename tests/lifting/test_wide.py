"""Nothing is cut to 32 bits: a run is right on the device, or a guard sends it to the CPU with the reason."""

from pathlib import Path

from tests import support

SOURCE = Path(__file__).with_name("wide.f90").read_text()
# For each mark, the runs that stay on the CPU and a part of the reason.
EXPECTED = {
    "device": (0, ""),
    "overflows once": (1, "are so large that a core's count would overflow"),
    "too long": (1, "k has more iterations than a core can count"),
}


def test_wide_bounds_and_counts(tmp_path):
    result = support.run(tmp_path, SOURCE).succeeded()
    assert result.stdout == support.run_gfortran(tmp_path, SOURCE, openmp=False).succeeded().stdout
    marks = {number: line.partition(" ! ")[2] for number, line in enumerate(SOURCE.splitlines(), 1)}
    assert len(result.loops) == sum(mark in EXPECTED for mark in marks.values())
    for loop in result.loops:
        host_runs, reason = EXPECTED[marks[loop["line"]]]
        assert loop["host_runs"] == host_runs and reason in (loop["reason"] or ""), loop
