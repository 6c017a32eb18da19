"""The maths functions that Coral's kernels call. fortlift_maths.h describes them."""

from pathlib import Path

from fortlift.ops import Op, Type

DIRECTORY = Path(__file__).parent
HEADER = "fortlift_maths.h"

_OPS = frozenset(
    {Op.EXP, Op.LOG, Op.LOG10, Op.POW, Op.POWI, Op.HYPOT, Op.REM, Op.ERF, Op.ERFC}
    | {Op.SIN, Op.COS, Op.TAN, Op.ASIN, Op.ACOS, Op.ATAN, Op.ATAN2}
    | {Op.SINH, Op.COSH, Op.TANH, Op.ASINH, Op.ACOSH, Op.ATANH}
    | {Op.FLOOR, Op.CEIL, Op.TRUNC, Op.ROUND}
)
VECTOR_FUNCTIONS = frozenset((op, Type.F32) for op in _OPS)
SCALAR_FUNCTIONS = VECTOR_FUNCTIONS | {(op, Type.F64) for op in (*_OPS, Op.SQRT)}


def function_name(op: Op, type: Type, lmul: int | None = None) -> str:
    """The C name of a pair in VECTOR_FUNCTIONS or, without `lmul`, in SCALAR_FUNCTIONS."""
    if lmul:
        return f"fl_{op.label}_m{lmul}"
    return f"fl_{op.label}f" if type is Type.F32 else f"fl_{op.label}"
