import pytest

from tests import support
from tests.aie.programs import LONG_LINES


@pytest.fixture
def run_checked(tmp_path):
    """Runs one of `programs` at a size, and gives its loop's entry in the report."""

    def run(source, size, *options):
        result = support.run(tmp_path, source, LONG_LINES, *options, "--", str(size)).succeeded()
        assert result.stdout == "ok\n"
        (loop,) = result.loops
        assert (loop["device"], loop["host_runs"]) == ("aie", 0), loop["reason"]
        return loop

    return run


@pytest.fixture
def emit(tmp_path):
    def emit(source, level, *options):
        support.write(tmp_path, "prog.f90", source)
        return (
            support.fortlift(tmp_path, "compile", "prog.f90", LONG_LINES, "--emit", level, *options).succeeded().stdout
        )

    return emit
