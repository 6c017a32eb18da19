import json
import re

import pytest

from fortlift.backend_aie import library
from fortlift.backend_aie.library import costs
from fortlift.ops import Op
from tests.maths import coefficients, harness, measure


def test_the_table_is_what_the_stand_in_counts(tmp_path):
    """Sizes are read from a compiler's output, so they may differ a little. `python -m tests.maths.measure` updates."""
    measured, table = measure.measure(tmp_path), json.loads(measure.TABLE.read_text())
    assert table["routines"] == pytest.approx(measured["routines"], rel=0.15)
    assert table["slowest"] == measured["slowest"]
    assert table["uses"] == {
        name: [cycles, pytest.approx(size, rel=0.15), routines]
        for name, (cycles, size, routines) in measured["uses"].items()
    }


def test_any_one_operation_fits_half_a_core():
    uses = [(call.op, call.type) for call in harness.operations()]
    uses += [(op.label, type.value) for op in Op if op.arity == 0 for type in op.types]
    for use in uses:
        assert costs.cycles(*use) > 0
        least = 0 if use[0] == "bitcast" else 1  # it only renames a register
        assert least <= costs.code_bytes([use]) <= 8192, use


def test_routines_count_once():
    sin, cos = ("sin", "f64"), ("cos", "f64")
    assert costs.code_bytes([sin, sin]) == costs.code_bytes([sin]) + costs.cost(*sin).bytes
    assert costs.code_bytes([sin]) < costs.code_bytes([sin, cos]) < 1.2 * costs.code_bytes([sin])


def test_the_coefficients_are_those_derived():
    assert coefficients.HEADER.read_text() == coefficients.header()
    assert coefficients.FAST_HEADER.read_text() == coefficients.fast_header()


def test_the_library_needs_only_the_vendors_api():
    for path in (*library.DIRECTORY.glob("*.h"), *library.sources()):
        text = path.read_text()
        assert set(re.findall(r"#include <(.*)>", text)) <= {"stdint.h", "aie_api/aie.hpp"}, path
        assert "aie_sim" not in text.lower(), path
