"""What the constants of a graph tell of how many iterations its axes have."""

import itertools
import operator
from collections.abc import Callable

from fortlift.ops import Op
from fortlift.tensor.builder import constant_of
from fortlift.tensor.graph import Axis, Node, walk

Range = tuple[int, int]

# Each is monotonic in either operand, so its extremes lie at the corners.
_MONOTONIC: dict[Op, Callable[..., int]] = {
    Op.ADD: operator.add,
    Op.SUB: operator.sub,
    Op.MUL: operator.mul,
    Op.NEG: operator.neg,
    Op.MIN: min,
    Op.MAX: max,
    Op.CONVERT: int,
}


def largest_extent(axis: Axis) -> int | None:
    """This serves only estimates. Bounds may vary along outer axes, and give None if they need a run's values."""
    start, stop, step = _range(axis.start), _range(axis.stop), constant_of(axis.step)
    if not (start and stop and isinstance(step, int) and step):
        return None
    return max(0, *((last - first + step) // step for first in start for last in stop))


def _range(root: Node) -> Range | None:
    ranges: dict[Node, Range | None] = {}
    for node in walk([root]):
        ranges[node] = _range_from(node, [ranges[arg] for arg in node.args]) if node.type.is_integer else None
    return ranges[root]


def _range_from(node: Node, operands: list[Range | None]) -> Range | None:
    if isinstance(value := constant_of(node), int):
        return value, value
    if node.op is Op.IOTA:
        return None if (extent := largest_extent(node.axis)) is None else (0, max(extent - 1, 0))
    operands = operands[1:] if node.op is Op.SELECT else operands
    known = [each for each in operands if each]
    if len(known) < len(operands) or node.op not in (*_MONOTONIC, Op.SELECT):
        return None
    corners = itertools.product(*known)
    values = list(itertools.chain(*known) if node.op is Op.SELECT else itertools.starmap(_MONOTONIC[node.op], corners))
    return min(values), max(values)
