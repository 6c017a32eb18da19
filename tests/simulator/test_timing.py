"""The timing model agrees with the published measurements, and the manual gives its present figures."""

from benchmarks.validation.rows import fit_rows, results, validation_rows
from tests.simulator.helpers import HERE


def test_the_model_is_within_a_fifth_of_hardware():
    # `python -m benchmarks.validation` runs the other whole-array products too.
    rows = [row for row in (*fit_rows(), *validation_rows()) if "GEMM" not in row.name or row.measured in (1776, 2477)]
    manual = (HERE.parents[1] / "docs" / "simulator.md").read_text()
    for result in results(rows):
        assert abs(result.error) < 0.2, result.line
        assert result.line in manual
