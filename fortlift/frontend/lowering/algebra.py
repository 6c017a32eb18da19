"""Making the nest's expressions, with constants folded as the Fortran compiler folds them."""

from __future__ import annotations

from decimal import Decimal

from fortlift.constants import fold, representable
from fortlift.frontend.nest import Apply, Const, Expr
from fortlift.ops import Number, Op, Type

TRUE = Const(True, Type.BOOL)
FALSE = Const(False, Type.BOOL)
ZERO = Const(0, Type.I32)
ONE = Const(1, Type.I32)


def constant(value: Number | Decimal, type: Type) -> Const:
    return Const(representable(value, type), type)


def known(expr: Expr) -> int | None:
    """The value of an integer constant."""
    return int(expr.value) if isinstance(expr, Const) and expr.type.is_integer else None


def apply(op: Op, *args: Expr) -> Expr:
    if op in (Op.AND, Op.OR) and args[0].type is Type.BOOL:
        neutral = op is Op.AND
        for one, other in (args, args[::-1]):
            if isinstance(one, Const):
                return other if one.value == neutral else one
    return _folded(op, args, op.result(*(arg.type for arg in args)))


def select(condition: Expr, yes: Expr, no: Expr) -> Expr:
    if isinstance(condition, Const):
        return yes if condition.value else no
    return Apply(Op.SELECT, (condition, yes, no), yes.type)


def convert(expr: Expr, type: Type) -> Expr:
    return expr if expr.type is type else _folded(Op.CONVERT, (expr,), type)


def _folded(op: Op, args: tuple[Expr, ...], type: Type) -> Expr:
    values = [arg.value for arg in args if isinstance(arg, Const)]
    value = fold(op, type, values) if len(values) == len(args) else None
    if value is None:
        return Apply(op, args, type)
    spellings = (arg.spelling for arg in args if isinstance(arg, Const) and type is Type.F64)
    return Const(value, type, next(filter(None, spellings), ""))


def spelled(expr: Expr, spelling: str) -> Expr:
    """A real(8) constant remembers how it was written, for the remark that blames it."""
    return Const(expr.value, expr.type, spelling) if isinstance(expr, Const) and expr.type is Type.F64 else expr


def is_nan(expr: Expr) -> Expr:
    return apply(Op.NOT, apply(Op.EQ, expr, expr))


def widest(*exprs: Expr) -> list[Expr]:
    """Integers, in one type."""
    type = Type.I64 if any(expr.type is Type.I64 for expr in exprs) else Type.I32
    return [convert(expr, type) for expr in exprs]


def linear(*terms: tuple[int, Expr]) -> Expr:
    """A sum of multiples of integers, with like terms gathered, so that the subscripts made here stay readable."""
    factors, offset = _gathered(list(terms))
    is_wide = any(expr.type is Type.I64 for _, expr in terms) or max(map(abs, (offset, *factors.values()))) >= 2**31
    type = Type.I64 if is_wide else Type.I32
    total: Expr | None = None
    for expr, factor in sorted(factors.items(), key=lambda item: item[1] < 0):
        if not factor:
            continue
        term = convert(expr, type)
        term = term if abs(factor) == 1 else apply(Op.MUL, constant(abs(factor), type), term)
        if total is None:
            total = term if factor > 0 else apply(Op.NEG, term)
        else:
            total = apply(Op.ADD if factor > 0 else Op.SUB, total, term)
    if total is None:
        return constant(offset, type)
    return apply(Op.ADD if offset > 0 else Op.SUB, total, constant(abs(offset), type)) if offset else total


def _gathered(terms: list[tuple[int, Expr]]) -> tuple[dict[Expr, int], int]:
    """The factor of each operand that is no sum, multiple or constant; and the constant."""
    waiting = terms[::-1]
    factors: dict[Expr, int] = {}
    offset = 0
    while waiting:
        factor, expr = waiting.pop()
        match expr:
            case Const(value):
                offset += factor * int(value)
            case Apply(Op.ADD | Op.SUB as op, (left, right)):
                waiting += [(factor if op is Op.ADD else -factor, right), (factor, left)]
            case Apply(Op.MUL, (Const(value), other)) | Apply(Op.MUL, (other, Const(value))):
                waiting.append((factor * int(value), other))
            case Apply(Op.CONVERT, (narrow,), Type.I64) if narrow.type is Type.I32:
                waiting.append((factor, narrow))
            case _:
                factors[expr] = factors.get(expr, 0) + factor
    return factors, offset


def plus(left: Expr, right: Expr) -> Expr:
    return linear((1, left), (1, right))


def minus(left: Expr, right: Expr) -> Expr:
    return linear((1, left), (-1, right))


def times(left: Expr, right: Expr) -> Expr:
    left, right = widest(left, right)
    product = apply(Op.MUL, left, right)
    return linear((1, product)) if isinstance(left, Const) or isinstance(right, Const) else product


def trip_count(start: Expr, stop: Expr, step: Expr = ONE) -> Expr:
    """The count is zero or negative for an empty range. It has 64 bits, unless 32 are sure to hold it."""
    span = linear((1, convert(stop, Type.I64)), (-1, start), (1, step))
    match times(span, step) if known(step) in (1, -1) else apply(Op.DIV, *widest(span, step)):
        case Const(int(count)) if abs(count) < 2**31:
            return Const(count, Type.I32)
        case Apply(Op.CONVERT, (narrow,)) if narrow.type is Type.I32:
            return narrow
        case count:
            return count


def widened(expr: Expr) -> Expr:
    """An integer in 64 bits, in which its sums and products are worked out too."""
    if isinstance(expr, Apply) and expr.op in (Op.ADD, Op.SUB, Op.MUL, Op.NEG):
        return apply(expr.op, *map(widened, expr.args))
    return convert(expr, Type.I64)


def at_least_zero(expr: Expr) -> Expr:
    return apply(Op.MAX, expr, constant(0, expr.type))
