"""Functions of complex numbers, in terms of real ones. Each takes the two parts and gives the two of its result."""

from __future__ import annotations

import math

from fortlift.frontend.lowering.algebra import apply, constant, select
from fortlift.frontend.lowering.emitter import Emitter
from fortlift.frontend.nest import Expr
from fortlift.ops import Op

Parts = tuple[Expr, Expr]


_HUGE_EXPONENT = 80  # past this, the exponential may overflow while its product with a sine does not


def exp(out: Emitter, x: Expr, y: Expr) -> Parts:
    one, is_huge = constant(1, x.type), out.share(apply(Op.LT, constant(_HUGE_EXPONENT, x.type), x))
    size = out.share(apply(Op.EXP, _quartered(is_huge, x)))
    rest = out.share(select(is_huge, size, one))
    real, imaginary = _times(out, size, rest, apply(Op.COS, y)), _times(out, size, rest, apply(Op.SIN, y))
    is_limit = out.share(apply(Op.AND, _is_infinite(x), _has_no_sine(y)))
    real = select(is_limit, size, real)
    return real, select(apply(Op.AND, is_limit, apply(Op.NOT, is_huge)), apply(Op.COPYSIGN, size, y), imaginary)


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
    odd, even, rest = _hyperbolic(out, x)
    is_limit = apply(Op.AND, apply(Op.OR, _is_infinite(x), _is_zero(x)), _has_no_sine(y))
    return select(is_limit, x, _times(out, odd, rest, apply(Op.COS, y))), _times(out, even, rest, apply(Op.SIN, y))


def cosh(out: Emitter, x: Expr, y: Expr) -> Parts:
    odd, even, rest = _hyperbolic(out, x)
    is_lost = out.share(_has_no_sine(y))
    real = select(apply(Op.AND, _is_infinite(x), is_lost), even, _times(out, even, rest, apply(Op.COS, y)))
    return real, select(apply(Op.AND, _is_zero(x), is_lost), x, _times(out, odd, rest, apply(Op.SIN, y)))


def sin(out: Emitter, x: Expr, y: Expr) -> Parts:
    imaginary, real = sinh(out, y, x)
    return real, imaginary


def cos(out: Emitter, x: Expr, y: Expr) -> Parts:
    real, imaginary = cosh(out, y, x)
    return real, apply(Op.NEG, imaginary)


def _either(condition: Expr, yes: float, no: float, like: Expr) -> Expr:
    return select(condition, constant(yes, like.type), constant(no, like.type))


def _is_zero(x: Expr) -> Expr:
    return apply(Op.EQ, x, constant(0, x.type))


def _is_infinite(x: Expr) -> Expr:
    return apply(Op.EQ, apply(Op.ABS, x), constant(math.inf, x.type))


def _has_no_sine(y: Expr) -> Expr:
    """Then a part whose size is zero or infinite still has that value, as C's annex G says and gfortran gives."""
    return apply(Op.NOT, apply(Op.LT, apply(Op.ABS, y), constant(math.inf, y.type)))


def _quartered(is_huge: Expr, x: Expr) -> Expr:
    return apply(Op.MUL, x, _either(is_huge, 0.25, 1, x))


def _hyperbolic(out: Emitter, x: Expr) -> tuple[Expr, Expr, Expr]:
    """SINH and COSH, but for a factor that is the cube of the third result."""
    is_huge = out.share(apply(Op.LT, constant(_HUGE_EXPONENT, x.type), apply(Op.ABS, x)))
    part = out.share(_quartered(is_huge, x))
    odd, even = out.share(apply(Op.SINH, part)), out.share(apply(Op.COSH, part))
    return odd, even, out.share(select(is_huge, apply(Op.ADD, even, even), constant(1, x.type)))


def _times(out: Emitter, size: Expr, rest: Expr, sine: Expr) -> Expr:
    """size * sine * rest**3, in an order that overflows only if the result does. A sine of zero always gives zero."""
    sine = out.share(sine)
    product = apply(Op.MUL, size, sine)
    for _ in range(3):
        product = apply(Op.MUL, product, rest)
    return select(_is_zero(sine), apply(Op.MUL, apply(Op.COPYSIGN, constant(1, size.type), size), sine), product)
