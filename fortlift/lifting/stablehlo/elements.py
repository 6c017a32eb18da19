"""StableHLO's element types on the graph's five. A narrow value is held in a wide one, already wrapped or rounded."""

import math

from fortlift.frontend.stablehlo.module import Element
from fortlift.ops import Number, Op, Type
from fortlift.tensor.builder import Builder
from fortlift.tensor.graph import Node


def computed_as(element: Element) -> Type:
    if element is Element.I1:
        return Type.BOOL
    if element.is_real:
        return Type.F64 if element.bits == 64 else Type.F32
    return Type.I64 if element.bits == 64 else Type.I32


class Arithmetic:
    """The builder's operations, with plain numbers allowed as operands."""

    def __init__(self, build: Builder) -> None:
        self.build = build

    def __call__(self, op: Op, *args: Node | Number) -> Node:
        type = [arg.type for arg in args if isinstance(arg, Node)][-1]
        return self.build.apply(op, *(arg if isinstance(arg, Node) else self.build.splat(arg, type) for arg in args))


def normalized(build: Builder, value: Node, element: Element) -> Node:
    """The value of the element type that a wider result wraps or rounds to."""
    do = Arithmetic(build)
    if element.is_integer and element.bits < 32:
        if element.is_unsigned:
            return do(Op.AND, value, element.limits[1])
        return do(Op.SAR, do(Op.SHL, value, 32 - element.bits), 32 - element.bits)
    if element is Element.F16:
        size = do(Op.ABS, value)
        subnormal = do(Op.SUB, do(Op.ADD, size, 0.75), 0.75)  # near 0.75, f32 has the spacing of f16's subnormals
        rounded = do(Op.SELECT, do(Op.LT, size, 2.0**-14), subnormal, _without_low_bits(do, size, 13))
        return do(Op.COPYSIGN, do(Op.SELECT, do(Op.LE, 65520.0, size), math.inf, rounded), value)
    if element is Element.BF16:
        size = do(Op.ABS, value)
        large = do(Op.MUL, _without_low_bits(do, do(Op.MUL, size, 2.0**-32), 16), 2.0**32)
        rounded = do(Op.SELECT, do(Op.LT, size, 2.0**64), _without_low_bits(do, size, 16), large)
        return do(Op.COPYSIGN, do(Op.SELECT, do(Op.EQ, size, math.inf), size, rounded), value)
    return value


def _without_low_bits(do: Arithmetic, value: Node, bits: int) -> Node:
    """Veltkamp's splitting, which rounds to nearest. Its product is exact, so a fused multiply-add is harmless."""
    stretched = do(Op.ADD, do(Op.MUL, value, 2.0**bits), value)
    return do(Op.SUB, stretched, do(Op.SUB, stretched, value))


def widened(build: Builder, value: Node, element: Element) -> Node:
    """An integer's value as an I64."""
    wide = build.convert(value, Type.I64)
    return Arithmetic(build)(Op.AND, wide, element.limits[1]) if element is Element.UI32 else wide


def converted(build: Builder, value: Node, source: Element, target: Element) -> Node:
    do, type = Arithmetic(build), computed_as(target)
    if source is target:
        return value
    if source is Element.I1:
        return do(Op.SELECT, value, 1, build.splat(0, type))
    if target is Element.I1:
        return do(Op.NOT, do(Op.EQ, value, 0))
    if source.is_real and target.is_integer:
        return _saturated(do, value, target)
    if source is Element.UI32 and target is Element.I64:
        return widened(build, value, source)
    if source is Element.UI32 and target.is_real:
        high, low = (build.convert(half, type) for half in (do(Op.SHR, value, 16), do(Op.AND, value, 0xFFFF)))
        value = do(Op.ADD, do(Op.MUL, high, 65536), low)
    if source.is_integer and target.is_integer:
        (lowest, highest), (least, most) = source.limits, target.limits
        if least <= lowest and highest <= most:
            return build.convert(value, type)
    return normalized(build, build.convert(value, type), target)


def _saturated(do: Arithmetic, value: Node, target: Element) -> Node:
    """Rounds as XLA does: toward zero, no further than the type's limits, and to 0 for a NaN."""
    type, (lowest, highest) = computed_as(target), target.limits
    whole = do.build.convert(value, type)
    if target is Element.UI32:
        upper_half = do(Op.XOR, do.build.convert(do(Op.SUB, value, 2**31), type), 2**31)
        whole = do(Op.SELECT, do(Op.LT, value, 2**31), whole, upper_half)
    whole = do(Op.SELECT, do(Op.LT, value, highest + 1), whole, highest)
    whole = do(Op.SELECT, do(Op.LE, value, lowest), lowest, whole)
    return do(Op.SELECT, do(Op.EQ, value, value), whole, 0)
