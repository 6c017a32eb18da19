"""Making the nest's expressions, with constants folded as the Fortran compiler folds them."""

from __future__ import annotations

import math
import operator
import struct
from collections.abc import Callable
from typing import Any

from fortlift.frontend.nest import Apply, Const, Expr, Type

TRUE = Const(True, Type.BOOL)
FALSE = Const(False, Type.BOOL)
ZERO = Const(0, Type.I32)
ONE = Const(1, Type.I32)

_SAME_IN_MATH = "sqrt hypot exp log log10 sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh erf erfc"
_FOLDS: dict[str, Callable[..., Any]] = {
    **{name: getattr(operator, name) for name in ("add", "sub", "mul", "neg", "abs", "lt", "le", "eq", "xor")},
    **{name: getattr(math, name) for name in (*_SAME_IN_MATH.split(), "copysign", "pow")},
    "and": operator.and_,
    "or": operator.or_,
    "min": min,
    "max": max,
    "convert": lambda x: x,
    "not": lambda x: not x if isinstance(x, bool) else ~x,
    "div": lambda x, y: x / y if isinstance(x, float) else _quotient(x, y),
    "rem": lambda x, y: math.fmod(x, y) if isinstance(x, float) else x - _quotient(x, y) * y,
    "powi": lambda x, n: x**n if isinstance(x, float) else pow(x, n, 1 << 64) if n >= 0 else _quotient(1, x) ** -n,
    "floor": lambda x: math.copysign(math.floor(x), x),
    "ceil": lambda x: math.copysign(math.ceil(x), x),
    "trunc": lambda x: math.copysign(math.trunc(x), x),
    "round": lambda x: math.copysign(math.trunc(abs(x)) + (abs(x) % 1 >= 0.5), x),
    "shl": lambda x, count: x << (count & 63),
    "sar": lambda x, count: x >> (count & 63),
}


def _quotient(x: int, y: int) -> int:
    return abs(x) // abs(y) * (1 if (x < 0) == (y < 0) else -1)


def constant(value: bool | int | float, type: Type) -> Const:
    """The value as the type holds it. Raises OverflowError for a real that is out of its range."""
    if type is Type.BOOL:
        return Const(bool(value), type)
    if type.is_integer:
        half = 1 << 32 * type.words - 1
        return Const((int(value) + half) % (2 * half) - half, type)
    return Const(struct.unpack("<f", struct.pack("<f", value))[0] if type is Type.F32 else float(value), type)


def known(expr: Expr) -> int | None:
    """The value of an integer constant."""
    return int(expr.value) if isinstance(expr, Const) and expr.type.is_integer else None


def apply(op: str, *args: Expr) -> Expr:
    if op in ("and", "or") and args[0].type is Type.BOOL:
        for one, other in (args, args[::-1]):
            if isinstance(one, Const):
                return other if one.value == (op == "and") else one
    return _folded(op, args, Type.BOOL if op in ("lt", "le", "eq") else args[0].type)


def select(condition: Expr, yes: Expr, no: Expr) -> Expr:
    if isinstance(condition, Const):
        return yes if condition.value else no
    return Apply("select", (condition, yes, no), yes.type)


def convert(expr: Expr, type: Type) -> Expr:
    return expr if expr.type is type else _folded("convert", (expr,), type)


def _folded(op: str, args: tuple[Expr, ...], type: Type) -> Expr:
    values = [arg.value for arg in args if isinstance(arg, Const)]
    if len(values) == len(args):
        try:
            if op == "shr":
                return constant(int(values[0]) % (1 << 32 * type.words) >> (int(values[1]) & 63), type)
            return constant(_FOLDS[op](*values), type)
        except (ArithmeticError, ValueError):
            pass  # an infinity or a NaN, which the device will work out
    return Apply(op, args, type)


def widest(*exprs: Expr) -> list[Expr]:
    """Integers, in one type."""
    type = Type.I64 if any(expr.type is Type.I64 for expr in exprs) else Type.I32
    return [convert(expr, type) for expr in exprs]


def linear(*terms: tuple[int, Expr]) -> Expr:
    """A sum of multiples of integers, with like terms gathered, so that the subscripts made here stay readable."""
    waiting = list(zip((factor for factor, _ in terms), widest(*(expr for _, expr in terms)), strict=True))[::-1]
    type = waiting[0][1].type
    factors: dict[Expr, int] = {}
    offset = 0
    while waiting:
        factor, expr = waiting.pop()
        match expr:
            case Const(value):
                offset += factor * int(value)
            case Apply("add" | "sub" as op, (left, right)):
                waiting += [(factor if op == "add" else -factor, right), (factor, left)]
            case Apply("mul", (Const(value), other)) | Apply("mul", (other, Const(value))):
                waiting.append((factor * int(value), other))
            case _:
                factors[expr] = factors.get(expr, 0) + factor
    total: Expr | None = None
    for expr, factor in sorted(factors.items(), key=lambda item: item[1] < 0):
        if factor:
            term = expr if abs(factor) == 1 else apply("mul", constant(abs(factor), type), expr)
            if total is None:
                total = term if factor > 0 else apply("neg", term)
            else:
                total = apply("add" if factor > 0 else "sub", total, term)
    if total is None:
        return constant(offset, type)
    return apply("add" if offset > 0 else "sub", total, constant(abs(offset), type)) if offset else total


def plus(left: Expr, right: Expr) -> Expr:
    return linear((1, left), (1, right))


def minus(left: Expr, right: Expr) -> Expr:
    return linear((1, left), (-1, right))


def times(left: Expr, right: Expr) -> Expr:
    left, right = widest(left, right)
    product = apply("mul", left, right)
    return linear((1, product)) if isinstance(left, Const) or isinstance(right, Const) else product


def trip_count(start: Expr, stop: Expr, step: Expr = ONE) -> Expr:
    """It is zero or negative for an empty range."""
    span = linear((1, stop), (-1, start), (1, step))
    return times(span, step) if known(step) in (1, -1) else apply("div", *widest(span, step))


def at_least_zero(expr: Expr) -> Expr:
    return apply("max", expr, constant(0, expr.type))
