"""The number of a block, which a loop over blocks works out by dividing its index by its step."""

from collections.abc import Sequence

from fortlift.ops import Op
from fortlift.tensor import index
from fortlift.tensor.builder import Builder, constant_of
from fortlift.tensor.graph import Axis, Index, Node


def divided(build: Builder, op: Op, dividend: Node, divisor: Node, loops: Sequence[Axis]) -> Node | None:
    """The quotient or remainder with no division. In `do first = 1, n, nc`, `(first - 1) / nc` counts the trips."""
    size, length = index.of(divisor), constant_of(divisor)
    for axis in loops:
        if axis not in dividend.axes or index.of(axis.step) != size:
            continue
        rest = index.subtract(index.of(dividend), index.multiply(index.atom(build.iota(axis)), size))
        if rest in (Index(), size):
            blocks, remainder = int(rest == size), 0
        elif isinstance(length, int) and length > 0 and not rest.terms and rest.constant > 0:
            blocks, remainder = divmod(rest.constant, length)
        else:
            continue
        if op is Op.REM:
            return build.splat(remainder, dividend.type)
        return build.apply(Op.ADD, build.convert(build.iota(axis), dividend.type), build.splat(blocks, dividend.type))
    return None
