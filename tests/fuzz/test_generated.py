"""A few generated programs of each kind. `python -m tests.fuzz` runs thousands."""

import pytest

from tests.fuzz.compare import Outcome, compare, draw
from tests.fuzz.mapping.runs import MAPPING, ORACLE
from tests.fuzz.nest_runs import NESTS

EACH = 6


@pytest.mark.parametrize("number", range(6), ids=lambda number: " ".join(NESTS.options[number]) or "default")
def test_generated_programs_agree_with_gfortran(tmp_path, number):
    outcome = Outcome(NESTS)
    compare(tmp_path, draw(NESTS, 6 * EACH, seed=0)[number::6], NESTS.options[number], outcome)
    assert not outcome.faults, "\n".join(outcome.faults)
    assert outcome.on_device >= EACH / 2, outcome.reasons


@pytest.mark.parametrize("number", range(2), ids=lambda number: " ".join(MAPPING.options[number]))
def test_mapping_programs_print_what_the_oracle_says(tmp_path, number):
    outcome, options = Outcome(MAPPING), MAPPING.options[number]
    programs = [each for each in draw(MAPPING, 16, seed=0)[number::2] if MAPPING.fits(each, options)]
    compare(tmp_path, programs, options, outcome)
    assert not outcome.faults, "\n".join(outcome.faults)
    assert 0 < outcome.on_device < outcome.loops


def test_gfortran_agrees_with_the_oracle_where_there_is_one_memory(tmp_path):
    outcome, programs = Outcome(ORACLE), draw(ORACLE, 20, seed=0)
    compare(tmp_path, programs, ORACLE.options[0], outcome)
    assert not outcome.faults, "\n".join(outcome.faults)
    assert sum(each.expected != each.without_openmp for each in programs) >= len(programs) / 2


@pytest.mark.parametrize("kind", [NESTS, MAPPING], ids=lambda kind: kind.name)
def test_a_seed_names_one_program(kind):
    assert kind.generate(5) == kind.generate(5) != kind.generate(6)
