"""Functions of complex numbers, in terms of real ones. Each takes the two parts and gives the two of its result."""

from __future__ import annotations

import math

from fortlift.frontend.lowering.algebra import apply, constant, select
from fortlift.frontend.lowering.emitter import Emitter
from fortlift.frontend.nest import Expr
from fortlift.ops import Op

Parts = tuple[Expr, Expr]


def exp(out: Emitter, x: Expr, y: Expr) -> Parts:
    size = out.share(apply(Op.EXP, x))
    return apply(Op.MUL, size, apply(Op.COS, y)), _times(out, size, apply(Op.SIN, y))


def sqrt(out: Emitter, x: Expr, y: Expr) -> Parts:
    """The larger part comes from a sum, which cannot cancel, and the smaller from it."""
    zero, infinity = constant(0, x.type), constant(math.inf, x.type)
    width, height = out.share(apply(Op.ABS, x)), out.share(apply(Op.ABS, y))
    is_large = out.share(apply(Op.LT, constant(1, x.type), apply(Op.MAX, width, height)))
    # The scale keeps the sum from overflow and underflow.
    scale = out.share(_either(is_large, 2.0**-3, 2.0**59, x))
    across = out.share(apply(Op.MUL, width, scale))
    root = apply(Op.SQRT, apply(Op.ADD, across, apply(Op.HYPOT, across, apply(Op.MUL, height, scale))))
    is_endless = out.share(apply(Op.EQ, height, infinity))
    larger = out.share(select(is_endless, infinity, apply(Op.MUL, root, _either(is_large, 2, 2.0**-30, x))))
    is_exact = apply(Op.OR, is_endless, apply(Op.EQ, larger, zero))
    smaller = out.share(select(is_exact, height, apply(Op.DIV, height, apply(Op.ADD, larger, larger))))
    is_left = out.share(apply(Op.LT, x, zero))
    return select(is_left, smaller, larger), apply(Op.COPYSIGN, select(is_left, larger, smaller), y)


def log(out: Emitter, x: Expr, y: Expr) -> Parts:
    one, two = constant(1, x.type), constant(2, x.type)
    width, height = out.share(apply(Op.ABS, x)), out.share(apply(Op.ABS, y))
    is_steep = out.share(apply(Op.LT, width, height))
    long, short = out.share(select(is_steep, height, width)), out.share(select(is_steep, width, height))
    is_large = out.share(apply(Op.LT, two, long))
    scale = out.share(_either(is_large, 0.5, 1, x))  # so that the modulus cannot overflow
    modulus = apply(Op.HYPOT, apply(Op.MUL, long, scale), apply(Op.MUL, short, scale))
    far = apply(Op.ADD, apply(Op.LOG, modulus), _either(is_large, math.log(2), 0, x))
    # Rounding a modulus near 1 would lose its logarithm, which is also atanh((r*r - 1)/(r*r + 1)).
    excess = apply(Op.MUL, apply(Op.SUB, long, one), apply(Op.ADD, long, one))
    excess = out.share(apply(Op.ADD, excess, apply(Op.MUL, short, short)))
    near = apply(Op.ATANH, apply(Op.DIV, excess, apply(Op.ADD, excess, two)))
    is_near = apply(Op.LT, apply(Op.ABS, excess), constant(0.75, x.type))
    return select(is_near, near, far), apply(Op.ATAN2, y, x)


def sinh(out: Emitter, x: Expr, y: Expr) -> Parts:
    return apply(Op.MUL, apply(Op.SINH, x), apply(Op.COS, y)), _times(out, apply(Op.COSH, x), apply(Op.SIN, y))


def cosh(out: Emitter, x: Expr, y: Expr) -> Parts:
    return apply(Op.MUL, apply(Op.COSH, x), apply(Op.COS, y)), _times(out, apply(Op.SINH, x), apply(Op.SIN, y))


def sin(out: Emitter, x: Expr, y: Expr) -> Parts:
    imaginary, real = sinh(out, y, x)
    return real, imaginary


def cos(out: Emitter, x: Expr, y: Expr) -> Parts:
    real, imaginary = cosh(out, y, x)
    return real, apply(Op.NEG, imaginary)


def _either(condition: Expr, yes: float, no: float, like: Expr) -> Expr:
    return select(condition, constant(yes, like.type), constant(no, like.type))


def _times(out: Emitter, size: Expr, sine: Expr) -> Expr:
    """A sine of zero gives zero, even if the size has overflowed."""
    size, sine = out.share(size), out.share(sine)
    sign = apply(Op.COPYSIGN, constant(1, size.type), size)
    return apply(Op.MUL, select(apply(Op.EQ, sine, constant(0, sine.type)), sign, size), sine)
