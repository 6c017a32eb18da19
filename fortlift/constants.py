"""Arithmetic on constants, with the rounding and wrapping of their types.

Like a Fortran compiler, it works out a real result more exactly than its type, and then rounds. A double holds enough
digits that an f32 sum, product or quotient is then the correctly rounded one.
"""

import math
import operator
import struct
from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import Any

import numpy as np

from fortlift.ops import DTYPES, Number, Op, Type


def quotient(x: int, y: int) -> int:
    """Rounded toward zero."""
    return abs(x) // abs(y) * (1 if (x < 0) == (y < 0) else -1)


def _integer_power(x: Any, n: int) -> Any:
    if isinstance(x, float):
        return x**n
    return pow(x, n, 1 << 64) if n >= 0 else quotient(1, x) ** -n


# Any other operation is the function of its name in `math`, if there is one.
_FOLDS: dict[Op, Callable[..., Any]] = {
    Op.ADD: operator.add,
    Op.SUB: operator.sub,
    Op.MUL: operator.mul,
    Op.DIV: lambda x, y: x / y if isinstance(x, float) else quotient(x, y),
    Op.REM: lambda x, y: math.fmod(x, y) if isinstance(x, float) else x - quotient(x, y) * y,
    Op.NEG: operator.neg,
    Op.ABS: abs,
    Op.MIN: min,
    Op.MAX: max,
    Op.POWI: _integer_power,
    Op.LT: operator.lt,
    Op.LE: operator.le,
    Op.EQ: operator.eq,
    Op.AND: operator.and_,
    Op.OR: operator.or_,
    Op.XOR: operator.xor,
    Op.NOT: lambda x: not x if isinstance(x, bool) else ~x,
    Op.SHL: lambda x, count: x << (count & 63),
    Op.SHR: lambda x, count: x >> (count & 63),
    Op.SAR: lambda x, count: x >> (count & 63),
    Op.CONVERT: lambda x: x,
    Op.FLOOR: lambda x: math.copysign(math.floor(x), x),
    Op.CEIL: lambda x: math.copysign(math.ceil(x), x),
    Op.TRUNC: lambda x: math.copysign(math.trunc(x), x),
    Op.ROUND: lambda x: math.copysign(math.trunc(abs(x)) + (abs(x) % 1 >= 0.5), x),
}


def fold(op: Op, type: Type, values: Sequence[Number]) -> Number | None:
    """The result, which is of that type; or None to leave the operation to the device, as outside its domain."""
    if any(map(math.isnan, values)):
        return None
    if op is Op.BITCAST:
        return evaluated(op, type, [(values[0], op.result(type))])
    function = _FOLDS.get(op) or getattr(math, op.label, None)
    if function is None:
        return None
    if op is Op.SHR:
        values = (int(values[0]) % (1 << type.bits), values[1])
    try:
        return representable(function(*values), type)
    except (ArithmeticError, ValueError):
        return None


def evaluated(op: Op, type: Type, operands: Sequence[tuple[Number, Type]]) -> Number | None:
    """The result as the evaluator gives it. None for a NaN made from bits, since a constant would not keep them."""
    with np.errstate(all="ignore"):
        result = op.row.evaluate(*(np.asarray(value, DTYPES[each]) for value, each in operands))
        value: Number = np.asarray(result).astype(DTYPES[type]).item()
    return None if op is Op.BITCAST and math.isnan(value) else value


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
