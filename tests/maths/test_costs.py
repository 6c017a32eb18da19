import json
import re

import pytest

from fortlift.backend_aie import library
from fortlift.backend_aie.library import costs
from fortlift.decompose.aie.cuts import CODE_MARGIN, FRAME_CODE_BYTES
from fortlift.devices import PHOENIX
from fortlift.ops import Op
from tests.maths import coefficients, harness, measure


def test_the_table_is_what_the_model_says(tmp_path):
    """The figures depend a little on the host's compiler. `python -m tests.maths.measure` updates them."""
    measured, table = measure.measure(tmp_path), json.loads(measure.TABLE.read_text())
    assert table["routines"] == pytest.approx(measured["routines"], rel=0.15)
    assert table["slowest"] == pytest.approx(measured["slowest"], rel=0.1)
    assert table["slots"] == measured["slots"]
    assert table["uses"] == {
        name: [pytest.approx(cycles, rel=0.1), pytest.approx(latency, rel=0.1), pytest.approx(size, rel=0.15), routines]
        for name, (cycles, latency, size, routines) in measured["uses"].items()
    }


def test_a_fast_form_calls_nothing_and_takes_under_half_the_time():
    fast = {row.removeprefix("fast::"): cost for row, cost in costs.COSTS.items() if row.startswith("fast::")}
    assert not any(cost.routines for cost in fast.values())
    assert all(2 * fast[row].cycles < costs.COSTS[row].cycles for row in fast.keys() & costs.COSTS.keys())
    assert sum(fast[f"{step} f32"].cycles for step in ("cut", "is_tiny", "mul", "add")) <= 14


def test_any_one_operation_fits_a_core():
    uses = [(call.op, call.type) for call in harness.operations()]
    uses += [(op.label, type.value) for op in Op if op.arity == 0 for type in op.types]
    for use in uses:
        assert costs.cycles(*use) > 0
        least = 0 if use[0] == "bitcast" else 1  # it only renames a register
        assert least <= costs.code_bytes([use]) <= PHOENIX.program_bytes / CODE_MARGIN - FRAME_CODE_BYTES, use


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
