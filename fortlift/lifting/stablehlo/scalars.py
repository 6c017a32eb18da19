"""The element-wise operations, on one element. StableHLO defines results where the graph's operations do not."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from fortlift.frontend.stablehlo.module import Element
from fortlift.lifting.stablehlo.elements import Arithmetic, converted, normalized, widened
from fortlift.ops import Op, Type
from fortlift.tensor.builder import Builder, constant_of
from fortlift.tensor.graph import Node

REALS = frozenset(element for element in Element if element.is_real)
INTEGERS = frozenset(element for element in Element if element.is_integer)
NUMBERS = REALS | INTEGERS
SIGNED = frozenset(element for element in NUMBERS if not element.is_unsigned)
BITS = INTEGERS | {Element.I1}
ALL = frozenset(Element)
DIRECTIONS = ("EQ", "NE", "LT", "LE", "GT", "GE")


@dataclass(frozen=True)
class Rule:
    """Operands and result share one type."""

    arity: int
    elements: frozenset[Element]
    compute: Callable[..., Node]  # of an `Arithmetic`, the element type and the operands
    exact: bool = False  # the result is a value of the type as it stands

    def __call__(self, build: Builder, element: Element, *operands: Node) -> Node:
        value = self.compute(Arithmetic(build), element, *operands)
        return value if self.exact else normalized(build, value, element)


def compare(build: Builder, direction: str, element: Element, x: Node, y: Node) -> Node:
    do = Arithmetic(build)
    if direction in ("EQ", "NE"):
        return do(Op.EQ, x, y) if direction == "EQ" else do(Op.NOT, do(Op.EQ, x, y))
    if element is Element.I1:
        x, y = (converted(build, each, element, Element.I32) for each in (x, y))
    if element is Element.UI32:
        x, y = (do(Op.XOR, each, 2**31) for each in (x, y))
    if direction in ("GT", "GE"):
        x, y = y, x
    return do(Op.LT if direction in ("LT", "GT") else Op.LE, x, y)


def compare_totally(build: Builder, direction: str, x: Node, y: Node) -> Node:
    """The order is -NaN, the negative numbers, -0, +0, the positive numbers, +NaN. NaNs of one sign are equal."""
    do = Arithmetic(build)
    left, right = (
        do(Op.COPYSIGN, do(Op.SELECT, do(Op.EQ, each, each), 1, build.splat(2, x.type)), each) for each in (x, y)
    )
    by_value = do(Op.AND, do(Op.EQ, left, right), do(Op.EQ, x, x))
    x, y = do(Op.SELECT, by_value, x, left), do(Op.SELECT, by_value, y, right)
    return compare(build, direction, Element.F32, x, y)


def is_finite(build: Builder, x: Node) -> Node:
    do = Arithmetic(build)
    return do(Op.LT, do(Op.ABS, x), math.inf)


def _same(op: Op, elements: frozenset[Element] = REALS, on_conditions: Op | None = None, exact: bool = False) -> Rule:
    """The graph's operation means the same, except that on i1 it may be another one."""

    def compute(do: Arithmetic, element: Element, *operands: Node) -> Node:
        return do(on_conditions if on_conditions and element is Element.I1 else op, *operands)

    return Rule(op.arity, elements, compute, exact)


def _extreme(op: Op) -> Rule:
    def compute(do: Arithmetic, element: Element, x: Node, y: Node) -> Node:
        if constant_of(x) is not None:
            x, y = y, x
        limit = constant_of(y)
        if element in (Element.I1, Element.UI32) or (element.is_real and limit is not None and not math.isnan(limit)):
            return do(Op.SELECT, compare(do.build, "LE" if op is Op.MAX else "GE", element, x, y), y, x)
        if element.is_real:  # a NaN wins
            return do(Op.SELECT, do(Op.AND, do(Op.EQ, x, x), do(Op.EQ, y, y)), do(op, x, y), math.nan)
        return do(op, x, y)

    return Rule(2, ALL, compute, exact=True)


def _division(op: Op) -> Rule:
    def compute(do: Arithmetic, element: Element, x: Node, y: Node) -> Node:
        if element.is_real:
            return do(op, x, y)
        if element is Element.UI32:
            wide = do(op, widened(do.build, x, element), widened(do.build, y, element))
            result = do.build.convert(wide, Type.I32)
        else:  # the lowest integer over -1 overflows
            result = do(Op.SELECT, do(Op.EQ, y, -1), do(Op.NEG, x) if op is Op.DIV else 0, do(op, x, y))
        return do(Op.SELECT, do(Op.EQ, y, 0), -1 if op is Op.DIV else x, result)

    return Rule(2, NUMBERS, compute)


def _shift(op: Op) -> Rule:
    def compute(do: Arithmetic, element: Element, x: Node, count: Node) -> Node:
        if element.bits < 32 and op is not Op.SHL:  # the bits above the type's own must be those that shift in
            x = normalized(do.build, x, Element[f"{'UI' if op is Op.SHR else 'I'}{element.bits}"])
        in_range = do(Op.AND, do(Op.LE, 0, count), do(Op.LT, count, element.bits))
        return do(Op.SELECT, in_range, do(op, x, count), do(op, x, element.bits - 1) if op is Op.SAR else 0)

    return Rule(2, INTEGERS, compute)


def _ones(do: Arithmetic, element: Element, x: Node) -> Node:
    """Adds neighbouring fields of bits, each time twice as wide."""
    width = 1
    while width < element.bits:
        lower = sum(1 << bit for bit in range(element.bits) if not bit & width)
        x = do(Op.ADD, do(Op.AND, x, lower), do(Op.AND, do(Op.SHR, x, width), lower))
        width *= 2
    return x


def _leading_zeros(do: Arithmetic, element: Element, x: Node) -> Node:
    for power in range(element.bits.bit_length() - 1):
        x = do(Op.OR, x, do(Op.SHR, x, 1 << power))
    return _ones(do, element, do(Op.NOT, x))


def _sign(do: Arithmetic, _: Element, x: Node) -> Node:
    return do(Op.SELECT, do(Op.LT, 0, x), 1, do(Op.SELECT, do(Op.LT, x, 0), -1, x))


def _round_to_even(do: Arithmetic, _: Element, x: Node) -> Node:
    tie = do(Op.EQ, do(Op.ABS, do(Op.SUB, x, do(Op.TRUNC, x))), 0.5)
    return do(Op.SELECT, tie, do(Op.MUL, do(Op.ROUND, do(Op.MUL, x, 0.5)), 2), do(Op.ROUND, x))


def _expm1(do: Arithmetic, element: Element, x: Node) -> Node:
    """Taylor's series serves near 0, where the subtraction would cancel."""
    degree = 15 if element is Element.F64 else 8
    series = do.build.splat(1 / math.factorial(degree), x.type)
    for power in range(degree - 1, 0, -1):
        series = do(Op.ADD, do(Op.MUL, series, x), 1 / math.factorial(power))
    return do(Op.SELECT, do(Op.LT, do(Op.ABS, x), 0.5), do(Op.MUL, series, x), do(Op.SUB, do(Op.EXP, x), 1))


def _log1p(do: Arithmetic, _: Element, x: Node) -> Node:
    """The quotient makes up for what rounding 1 + x has lost."""
    whole = do(Op.ADD, x, 1)
    corrected = do(Op.MUL, do(Op.LOG, whole), do(Op.DIV, x, do(Op.SUB, whole, 1)))
    return do(Op.SELECT, do(Op.OR, do(Op.EQ, whole, 1), do(Op.EQ, x, math.inf)), x, corrected)


def _cbrt(do: Arithmetic, _: Element, x: Node) -> Node:
    """A third is not a float, so a step of Newton's method follows the power."""
    root = do(Op.COPYSIGN, do(Op.POW, do(Op.ABS, x), 1 / 3), x)
    better = do(Op.SUB, root, do(Op.MUL, do(Op.SUB, root, do(Op.DIV, x, do(Op.MUL, root, root))), 1 / 3))
    return do(Op.SELECT, do(Op.OR, do(Op.EQ, x, 0), do(Op.EQ, do(Op.ABS, x), math.inf)), x, better)


def _power(do: Arithmetic, element: Element, x: Node, y: Node) -> Node:
    if element.is_real:
        return do(Op.MUL, x, x) if constant_of(y) == 2 else do(Op.POW, x, y)
    return do(Op.POWI, x, y)


RULES = {
    "add": _same(Op.ADD, ALL, Op.OR),
    "subtract": _same(Op.SUB, NUMBERS),
    "multiply": _same(Op.MUL, ALL, Op.AND),
    "divide": _division(Op.DIV),
    "remainder": _division(Op.REM),
    "maximum": _extreme(Op.MAX),
    "minimum": _extreme(Op.MIN),
    "power": Rule(2, NUMBERS - {Element.I64, Element.UI32}, _power),
    "negate": _same(Op.NEG, NUMBERS),
    "abs": _same(Op.ABS, SIGNED),
    "sign": Rule(1, SIGNED, _sign, exact=True),
    "and": _same(Op.AND, BITS, exact=True),
    "or": _same(Op.OR, BITS, exact=True),
    "xor": _same(Op.XOR, BITS, exact=True),
    "not": _same(Op.NOT, BITS),
    "shift_left": _shift(Op.SHL),
    "shift_right_logical": _shift(Op.SHR),
    "shift_right_arithmetic": _shift(Op.SAR),
    "popcnt": Rule(1, INTEGERS, _ones, exact=True),
    "count_leading_zeros": Rule(1, INTEGERS, _leading_zeros, exact=True),
    "floor": _same(Op.FLOOR, exact=True),
    "ceil": _same(Op.CEIL, exact=True),
    "round_nearest_afz": _same(Op.ROUND, exact=True),
    "round_nearest_even": Rule(1, REALS, _round_to_even, exact=True),
    "sqrt": _same(Op.SQRT),
    "rsqrt": Rule(1, REALS, lambda do, _, x: do(Op.DIV, 1, do(Op.SQRT, x))),
    "cbrt": Rule(1, REALS, _cbrt),
    "exponential": _same(Op.EXP),
    "exponential_minus_one": Rule(1, REALS, _expm1),
    "log": _same(Op.LOG),
    "log_plus_one": Rule(1, REALS, _log1p),
    "logistic": Rule(1, REALS, lambda do, _, x: do(Op.DIV, 1, do(Op.ADD, do(Op.EXP, do(Op.NEG, x)), 1))),
    "sine": _same(Op.SIN),
    "cosine": _same(Op.COS),
    "tan": _same(Op.TAN),
    "tanh": _same(Op.TANH),
    "atan2": _same(Op.ATAN2),
    # JAX leaves these to a dialect of their own.
    "chlo.square": Rule(1, NUMBERS, lambda do, _, x: do(Op.MUL, x, x)),
    **{
        f"chlo.{op.label}": _same(op)
        for op in (Op.TAN, Op.ASIN, Op.ACOS, Op.ATAN, Op.SINH, Op.COSH, Op.ASINH, Op.ACOSH, Op.ATANH, Op.ERF, Op.ERFC)
    },
}
