"""Functions of complex numbers, in terms of real ones. Each takes the two parts and gives the two of its result."""

from __future__ import annotations

import math

from fortlift.frontend.lowering.algebra import apply, constant, select
from fortlift.frontend.lowering.emitter import Emitter
from fortlift.frontend.nest import Expr

Parts = tuple[Expr, Expr]


def exp(out: Emitter, x: Expr, y: Expr) -> Parts:
    size = out.share(apply("exp", x))
    return apply("mul", size, apply("cos", y)), _times(out, size, apply("sin", y))


def sqrt(out: Emitter, x: Expr, y: Expr) -> Parts:
    """The larger part comes from a sum, which cannot cancel, and the smaller from it."""
    zero, infinity = constant(0, x.type), constant(math.inf, x.type)
    width, height = out.share(apply("abs", x)), out.share(apply("abs", y))
    is_large = out.share(apply("lt", constant(1, x.type), apply("max", width, height)))
    # The scale keeps the sum from overflow and underflow.
    scale = out.share(_either(is_large, 2.0**-3, 2.0**59, x))
    across = out.share(apply("mul", width, scale))
    root = apply("sqrt", apply("add", across, apply("hypot", across, apply("mul", height, scale))))
    is_endless = out.share(apply("eq", height, infinity))
    larger = out.share(select(is_endless, infinity, apply("mul", root, _either(is_large, 2, 2.0**-30, x))))
    is_exact = apply("or", is_endless, apply("eq", larger, zero))
    smaller = out.share(select(is_exact, height, apply("div", height, apply("add", larger, larger))))
    is_left = out.share(apply("lt", x, zero))
    return select(is_left, smaller, larger), apply("copysign", select(is_left, larger, smaller), y)


def log(out: Emitter, x: Expr, y: Expr) -> Parts:
    one, two = constant(1, x.type), constant(2, x.type)
    width, height = out.share(apply("abs", x)), out.share(apply("abs", y))
    is_steep = out.share(apply("lt", width, height))
    long, short = out.share(select(is_steep, height, width)), out.share(select(is_steep, width, height))
    is_large = out.share(apply("lt", two, long))
    scale = out.share(_either(is_large, 0.5, 1, x))  # so that the modulus cannot overflow
    modulus = apply("hypot", apply("mul", long, scale), apply("mul", short, scale))
    far = apply("add", apply("log", modulus), _either(is_large, math.log(2), 0, x))
    # Rounding a modulus near 1 would lose its logarithm, which is also atanh((r*r - 1)/(r*r + 1)).
    excess = apply("mul", apply("sub", long, one), apply("add", long, one))
    excess = out.share(apply("add", excess, apply("mul", short, short)))
    near = apply("atanh", apply("div", excess, apply("add", excess, two)))
    is_near = apply("lt", apply("abs", excess), constant(0.75, x.type))
    return select(is_near, near, far), apply("atan2", y, x)


def sinh(out: Emitter, x: Expr, y: Expr) -> Parts:
    return apply("mul", apply("sinh", x), apply("cos", y)), _times(out, apply("cosh", x), apply("sin", y))


def cosh(out: Emitter, x: Expr, y: Expr) -> Parts:
    return apply("mul", apply("cosh", x), apply("cos", y)), _times(out, apply("sinh", x), apply("sin", y))


def sin(out: Emitter, x: Expr, y: Expr) -> Parts:
    imaginary, real = sinh(out, y, x)
    return real, imaginary


def cos(out: Emitter, x: Expr, y: Expr) -> Parts:
    real, imaginary = cosh(out, y, x)
    return real, apply("neg", imaginary)


def _either(condition: Expr, yes: float, no: float, like: Expr) -> Expr:
    return select(condition, constant(yes, like.type), constant(no, like.type))


def _times(out: Emitter, size: Expr, sine: Expr) -> Expr:
    """A sine of zero gives zero, even if the size has overflowed."""
    size, sine = out.share(size), out.share(sine)
    sign = apply("copysign", constant(1, size.type), size)
    return apply("mul", select(apply("eq", sine, constant(0, sine.type)), sign, size), sine)
