"""A few generated programs under each strategy. `python -m tests.fuzz` runs thousands."""

import pytest

from tests.fuzz.compare import OPTIONS, Outcome, compare, draw
from tests.fuzz.programs import generate

EACH = 6


@pytest.mark.parametrize("number", range(6), ids=lambda number: " ".join(OPTIONS[number]) or "default")
def test_generated_programs_agree_with_gfortran(tmp_path, number):
    outcome = Outcome()
    compare(tmp_path, draw(6 * EACH, seed=0)[number::6], OPTIONS[number], outcome)
    assert not outcome.faults, "\n".join(outcome.faults)
    assert outcome.on_device >= EACH / 2, outcome.reasons


def test_a_seed_names_one_program():
    assert generate(5) == generate(5) != generate(6)
