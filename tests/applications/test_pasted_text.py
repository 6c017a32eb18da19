"""Sources that came through a browser or a word processor."""

import pytest

from tests.support import run

PASTED = """
    real :: a(9)
    !$omp target teams{stray}distribute
    do i = 1, 9
      a(i) = i
    end do
    end
"""


@pytest.mark.parametrize("stray", ["\N{NO-BREAK SPACE}", "\N{ZERO WIDTH SPACE}"])
def test_an_invisible_character_in_a_directive_is_called_that(tmp_path, stray):
    result = run(tmp_path, PASTED.format(stray=stray))
    assert result.status == 1
    assert "prog.f90:2: " in result.stderr and "not printable ASCII" in result.stderr
