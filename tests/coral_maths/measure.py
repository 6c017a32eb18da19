"""Prints the table of docs/coral.md: `python -m tests.coral_maths.measure [SAMPLES]`."""

import sys
import tempfile
from pathlib import Path

import numpy as np

from fortlift.backend_coral.layout import read_layout
from fortlift.ops import Op, Type
from tests.coral_maths.harness import Form, Library, worst_error
from tests.maths.test_functions import FUNCTIONS

FORMS = (Form(Type.F32, 4), Form(Type.F32, 8), Form(Type.F32), Form(Type.F64))


def cycles_each(library: Library, op: Op) -> float:
    """With its loads and its store."""
    rng, kind = np.random.default_rng(1), np.float32 if library.form.type is Type.F32 else np.float64
    x, y = (rng.uniform(0.1, 0.9, (2, 1024)) + (op is Op.ACOSH)).astype(kind)
    library.run(op, *(x, rng.integers(0, 8, 1024, np.int32) if op is Op.POWI else y)[: op.arity])
    return library.cycles / 1024


def main(count: int) -> None:
    with tempfile.TemporaryDirectory() as folder, np.errstate(all="ignore"):
        m4, m8, single, double = libraries = [Library(Path(folder, str(form)), form) for form in FORMS]
        symbols = read_layout(m4.elf).symbols
        print("| function | ulp, f32 | ulp, f64 | LMUL 4 | LMUL 8 | scalar | f64 | bytes |\n|---|" + "--:|" * 7)
        for op in m4.form.ops:
            errors = ["exact"] * 2 if op is not Op.POWI else ["as gfortran"] * 2
            if op.label in FUNCTIONS:
                worst = max(worst_error(library, op, count)[0] for library in (m4, single))
                errors = [f"{worst:.1f}", f"{worst_error(double, op, count // 10)[0]:.1f}"]
            cycles = [f"{cycles_each(library, op):.{1 if library in (m4, m8) else 0}f}" for library in libraries]
            print("|", " | ".join([f"`{op.label}`", *errors, *cycles, str(symbols[f"run_{op.label}"].bytes)]), "|")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 20000)
