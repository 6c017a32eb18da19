"""Arrays of 1-byte and 2-byte elements, which DMA moves as they are, although it knows only whole words."""

from pathlib import Path

import pytest

from tests.support import FORTLIFT_FC, execute, run

SOURCE = Path(__file__).with_name("narrow.f90")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("narrow")
    execute(folder, "gfortran", SOURCE, "-o", "reference").succeeded()
    execute(folder, FORTLIFT_FC, "--require-offload", SOURCE, "-o", "offloaded").succeeded()
    return folder


@pytest.mark.parametrize(("case", "loops", "is_staged"), [("plain", 4, False), ("odd", 5, True)])
def test_results_and_their_neighbours_are_gfortrans(folder, case, loops, is_staged):
    """Plain runs have rows that begin on words, and whole arrays of any length. The others have any offset and step."""
    result = execute(folder, "./offloaded", case).succeeded()
    assert result.stdout == execute(folder, "./reference", case).succeeded().stdout
    assert [(loop["vectorized"], loop["bytes_staged"] > 0) for loop in result.loops] == [(True, is_staged)] * loops


@pytest.mark.parametrize("options", [(), ("--no-vectorize", "--strategy=operations")])
def test_only_their_own_bytes_travel(tmp_path, options):
    source = """
        integer, parameter :: n = 300003
        integer(1) :: a(n), c(n)
        logical(1) :: odd(n)
        a = [(int(mod(i, 256) - 128, 1), i = 1, n)]
        odd = btest(a, 0)
        !$omp target teams distribute parallel do map(from: c)
        do i = 1, n
          c(i) = merge(a(i)/2_1, not(a(i)), odd(i))
        end do
        print '(l1)', all(c == merge(a/2_1, not(a), odd))
        end
    """
    result = run(tmp_path, source, *options).succeeded()
    (loop,) = result.loops
    assert (result.stdout, loop["bytes_staged"]) == ("T\n", 0)
    assert loop["bytes_in"] < 1.25 * 2 * 300003 and loop["bytes_out"] < 1.25 * 300003
