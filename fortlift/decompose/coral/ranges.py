"""The values that a subscript can take when every extent is known."""

from collections.abc import Mapping

from fortlift.ops import Op
from fortlift.tensor.graph import Axis, Index, Node, walk

Range = tuple[int, int]  # both ends included
ANY: Range = (-(2**31), 2**31 - 1)


def range_of(subscript: Index, extents: Mapping[Axis, int]) -> Range:
    known: dict[Node, Range] = {}
    for node in walk(subscript.atoms):
        low, high = _range(node, [known[arg] for arg in node.args], extents)
        known[node] = (low, high) if ANY[0] <= low and high <= ANY[1] else ANY  # it may have wrapped
    low = high = subscript.constant
    for factors, coefficient in subscript.terms:
        term = (coefficient, coefficient)
        for factor in factors:
            term = _product(term, known[factor])
        low, high = low + term[0], high + term[1]
    return low, high


def _product(first: Range, second: Range) -> Range:
    corners = [a * b for a in first for b in second]
    return min(corners), max(corners)


def _range(node: Node, args: list[Range], extents: Mapping[Axis, int]) -> Range:
    match node.op, args:
        case _ if not node.type.is_integer:
            return ANY
        case Op.SPLAT, _ if isinstance(node.detail, int):
            return node.detail, node.detail
        case Op.IOTA, _:
            return 0, extents[node.axis] - 1
        case Op.ADD, [(a, b), (c, d)]:
            return a + c, b + d
        case Op.SUB, [(a, b), (c, d)]:
            return a - d, b - c
        case Op.MUL, [first, second]:
            return _product(first, second)
        case Op.MIN, [(a, b), (c, d)]:
            return min(a, c), min(b, d)
        case Op.MAX, [(a, b), (c, d)]:
            return max(a, c), max(b, d)
        case Op.DIV, [(a, b), (c, d)] if c == d > 0:
            return int(a / c), int(b / c)
        case Op.REM, [(a, _), (c, d)] if c > 0:
            return (0 if a >= 0 else 1 - d), d - 1
        case Op.SELECT, [_, (a, b), (c, d)]:
            return min(a, c), max(b, d)
    return ANY
