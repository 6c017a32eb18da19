"""From Fortran to MLIR: NumPy, the evaluator and IREE agree, and mlir-opt accepts the export."""

import re
from pathlib import Path

import numpy as np
import pytest

from fortlift.tensor.evaluate import evaluate
from fortlift.tensor.mlir import export
from tests.support import ROOT
from tests.tensor.cases import ints, numbers
from tests.tensor.executors import Compiled, check_with_mlir_opt
from tests.tensor.fortran import lift_all
from tests.tensor.graphs import given

M, N, L = 5, 7, 3
ARGUMENTS = {
    **{"m": ints(M), "n": ints(N), "l": ints(L), "alpha": given(2.5), "total": given(1), "dot": given(2)},
    **{"top": given(0), "x": numbers(N), "y": given(np.arange(N)), "place": ints([7, 1, 1, 4, 2, 6, 3])},
    **{"u": numbers(M + 2, N + 2, lower=(0, 0)), "v": given(np.ones((M + 2, N + 2)), lower=(0, 0))},
    **{"a": numbers(M, L), "b": numbers(L, N), "c": numbers(M, N), "d": numbers(M, N), "w": numbers(M, N)},
    **{"p": numbers(M, N, L), "q": given(-numbers(M, N, L).values)},
}
x, y, u, a, b, c, p, q, place = (ARGUMENTS[name].values for name in [*"xyuabcpq", "place"])
EXPECTED = {
    "saxpy": {"y": 2.5 * x + y},
    "stencil": {
        "v": np.pad(u[:-2, 1:-1] + u[2:, 1:-1] - u[1:-1, 2:], 1, constant_values=1),
        "w": u[1:-1, :-2] / 4,
        "total": 1 + u[1:-1, 1:-1].sum(),
    },
    "conditional": {"y": np.where((x > 0) & (np.arange(N) > 0), np.roll(x, 1), y)},
    "reductions": {"dot": 2 + x @ y, "top": abs(x).max()},
    "gemm": {"c": c + a @ b, "d": a @ abs(b)},
    "gather": {"y": x[place - 1] + np.roll(x, -1)},
    "recurrence": {
        "p": p.cumsum(axis=2),
        "q": np.dstack([q[..., 0], np.maximum.accumulate(p.cumsum(axis=2)[..., 1:].clip(0), axis=2)]),
    },
}
VOCABULARY = {
    "saxpy": ["tensor.extract_slice", "tosa.mul", "tosa.add", "tensor.insert_slice"],
    "stencil": ["tensor.extract_slice", "tosa.sub", "tensor.insert_slice"],
    "reductions": ["tosa.abs", "linalg.reduce"],
    "gemm": ["linalg.matmul"],
}


@pytest.fixture(scope="module")
def compiled():
    text = Path(__file__).with_name("loops.f90").read_text()
    programs, _ = lift_all(text)
    return Compiled(dict(zip(re.findall(r"^subroutine (\w+)", text, re.MULTILINE), programs, strict=True)))


@pytest.mark.parametrize("name", EXPECTED)
def test_numpy_the_evaluator_and_iree_agree(compiled, name):
    nothing_changes = {variable: ARGUMENTS[variable].values for variable in EXPECTED[name]}
    for arguments, expected in (ARGUMENTS, EXPECTED[name]), (ARGUMENTS | {"n": ints(0)}, nothing_changes):
        np.testing.assert_equal(evaluate(compiled.programs[name], arguments), expected)
        np.testing.assert_equal(compiled.run(name, arguments), expected)


@pytest.mark.parametrize("name", VOCABULARY)
def test_common_loops_need_no_general_operation(compiled, name):
    text = export([(name, compiled.programs[name])])
    assert [word for word in VOCABULARY[name] if word not in text] == []
    assert "linalg.generic" not in text
    assert "scf.for" not in text


def test_mlir_opt_accepts_every_conformance_program():
    programs = []
    for path in sorted((ROOT / "tests" / "conformance").glob("*/*.f*")):
        text = path.read_text()
        real8 = re.search(r"--real8=(\w+)", text)
        lifted, _ = lift_all(text, path.name, real8[1] if real8 else "host")
        assert len(lifted) >= text.count("expect: npu"), path
        programs += [(path.stem, program) for program in lifted]
    assert len(programs) > 50
    check_with_mlir_opt(export(programs))
