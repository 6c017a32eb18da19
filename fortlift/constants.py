"""Arithmetic on constants, by the evaluations in the table of operations."""

import math
import struct
from collections.abc import Sequence
from decimal import Decimal

import numpy as np

from fortlift.ops import DTYPES, Number, Op, Type


def evaluated(op: Op, type: Type, operands: Sequence[tuple[Number, Type]]) -> Number | None:
    """The result as the evaluator gives it. None for a NaN made from bits, since a constant would not keep them."""
    with np.errstate(all="ignore"):
        result = op.row.evaluate(*(np.asarray(value, DTYPES[each]) for value, each in operands))
        value: Number = np.asarray(result).astype(DTYPES[type]).item()
    return None if op is Op.BITCAST and math.isnan(value) else value


def fold(op: Op, type: Type, values: Sequence[Number]) -> Number | None:
    """The result as a Fortran compiler gives it, which works a real out more exactly than its type and then rounds.

    None leaves the operation to the device, as outside its domain.
    """
    if any(map(math.isnan, values)):
        return None
    if op is Op.BITCAST:
        return evaluated(op, type, [(values[0], op.result(type))])
    # In doubles, + - * / and sqrt round correctly for both real types. The other functions need digits to spare.
    is_function = op is Op.POWI or (Type.I32 not in op.types and op is not Op.SQRT)
    real, integer = np.longdouble if is_function else np.float64, DTYPES[type] if op is Op.SHR else np.int64
    operands = (
        np.asarray(x, real if isinstance(x, float) else bool if isinstance(x, bool) else integer) for x in values
    )
    try:
        with np.errstate(all="ignore", divide="raise", invalid="raise"):
            return representable(np.asarray(op.row.evaluate(*operands)).item(), type)
    except ArithmeticError:
        return None


def exact_integer(op: Op, *values: int) -> int | None:
    """Arithmetic on integers of unknown kind, which must not wrap. None if it is undefined or outgrows 64 bits."""
    if any(abs(value) >= 2**63 for value in values):
        return None
    if op in (Op.ADD, Op.SUB, Op.MUL, Op.POWI):
        estimate = fold(op, Type.F64, list(map(float, values)))
        if estimate is None or abs(estimate) >= 2**63 - 2**12:  # the margin is for the estimate's rounding
            return None
    result = fold(op, Type.I64, list(map(int, values)))
    return None if result is None else int(result)


def representable(value: Number | Decimal, type: Type) -> Number:
    """The value as the type holds it. An integer wraps, and a real is rounded once."""
    if type is Type.BOOL:
        return bool(value)
    if type.is_integer:
        half = 1 << (type.bits - 1)
        return (int(value) + half) % (2 * half) - half
    if type is Type.F64:
        return float(value)
    try:
        return float(struct.unpack("<f", struct.pack("<f", _rounded_to_odd(value)))[0])
    except OverflowError:
        return math.inf if value > 0 else -math.inf


def _rounded_to_odd(value: Number | Decimal) -> float:
    """The nearest double may lie just halfway between two f32s when the value does not. An odd one never does."""
    nearest = float(value)
    if nearest == value or not math.isfinite(nearest) or struct.pack("<d", nearest)[0] % 2:
        return nearest
    return math.nextafter(nearest, math.inf if value > nearest else -math.inf)


def exact_reciprocal(value: float) -> float | None:
    """1/value where that is a normal number of either real type, with nothing rounded off."""
    mantissa, exponent = math.frexp(value)
    return 1 / value if abs(mantissa) == 0.5 and abs(exponent) < 120 else None
