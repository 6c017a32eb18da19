"""Arithmetic on constants, with the rounding and wrapping of their types."""

import math
import operator
import struct
from collections.abc import Callable, Sequence
from typing import Any

from fortlift.frontend.nest import Type
from fortlift.tensor.ops import Op

Number = bool | int | float

# A double holds enough digits that rounding these again, to f32, gives the correctly rounded f32.
_FOLDS: dict[Op, Callable[..., Any]] = {
    Op.ADD: operator.add,
    Op.SUB: operator.sub,
    Op.MUL: operator.mul,
    Op.NEG: operator.neg,
    Op.ABS: abs,
    Op.MIN: min,
    Op.MAX: max,
    Op.LT: operator.lt,
    Op.LE: operator.le,
    Op.EQ: operator.eq,
    Op.AND: operator.and_,
    Op.OR: operator.or_,
    Op.XOR: operator.xor,
    Op.NOT: lambda x: not x if isinstance(x, bool) else ~x,
}


def representable(value: Number, type: Type) -> Number:
    if type is Type.BOOL:
        return bool(value)
    if type.is_integer:
        half = 1 << 32 * type.words - 1
        return (int(value) + half) % (2 * half) - half
    if type is Type.F64:
        return float(value)
    try:
        return float(struct.unpack("f", struct.pack("f", value))[0])
    except OverflowError:
        return math.copysign(math.inf, value)


def fold(op: Op, type: Type, values: Sequence[Number]) -> Number | None:
    """The result, before rounding to `type`; or None to leave the operation to the device."""
    if not all(map(math.isfinite, values)):
        return None
    if op is Op.CONVERT:
        rounds_twice = type is Type.F32 and float(values[0]) != values[0]
        return None if rounds_twice else values[0]
    if op in (Op.DIV, Op.REM) and values[1]:
        x, y = values
        if type.is_real:
            return x / y if op is Op.DIV else math.fmod(x, y)
        quotient = abs(x) // abs(y) * (1 if (x < 0) == (y < 0) else -1)
        return quotient if op is Op.DIV else x - quotient * y
    return _FOLDS[op](*values) if op in _FOLDS else None


def exact_reciprocal(value: float) -> float | None:
    """1/value where that is a normal number of either real type, with nothing rounded off."""
    mantissa, exponent = math.frexp(value)
    return 1 / value if abs(mantissa) == 0.5 and abs(exponent) < 120 else None
