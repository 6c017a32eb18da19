"""Finds the real(4) sums and products whose last bits a program can tell.

An adder with no guard bit errs by a part of its larger operand, so where the operands cancel it can give zero for a
difference that is not. That is harmless only if they cannot cancel, or if the source has itself just rounded one of
them. Any stored value may later be divided by, so no other sum is left to such an adder.
"""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set

from fortlift.ops import COMPARISONS, READS, Op, Type
from fortlift.tensor.arithmetic import Care, Rounding
from fortlift.tensor.builder import constant_of
from fortlift.tensor.graph import Carry, Graph, Node, walk

SUMS = frozenset({Op.ADD, Op.SUB})
# These jump at some operand, so one bit there can change all of the result.
_STEPS = COMPARISONS | {Op.CONVERT, Op.BITCAST, Op.FLOOR, Op.CEIL, Op.TRUNC, Op.ROUND, Op.REM}
# These are NaN past an edge, or change sign there.
_EDGES = frozenset({Op.SQRT, Op.LOG, Op.LOG10, Op.POW, Op.ASIN, Op.ACOS, Op.ACOSH, Op.ATANH, Op.ATAN2, Op.COPYSIGN})
_PASSING = frozenset({Op.NEG, Op.ABS, Op.MIN, Op.MAX, Op.SELECT, Op.COPYSIGN})  # which round nothing
_NEVER_NEGATIVE = frozenset({Op.ABS, Op.SQRT, Op.EXP, Op.HYPOT, Op.COSH, Op.ERFC, Op.ACOS, Op.ACOSH})


def care_needed(graph: Graph, arithmetic: Rounding) -> dict[Node, Care]:
    """For each node that needs more than `Care.PLAIN`."""
    nodes = walk(graph.roots)
    rounding = [node for node in nodes if node.type is Type.F32 and node.op in (*SUMS, Op.MUL)]
    if arithmetic is Rounding.FAST or not rounding:
        return {}
    if arithmetic is Rounding.STRICT or _takes_a_term_back(nodes):
        return dict.fromkeys(rounding, Care.EXACT)

    signs, rounded = _signs(nodes, graph.carries), _rounded(nodes)
    rounded = _rounded(nodes, (carry.final for carry in graph.carries if carry.next in rounded))
    sums = {node for node in rounding if node.op in SUMS}
    cancelling = {node for node in sums if signs[node] == 0}
    of_data = {node for node in sums if not any(_excuses(arg, node, rounded) for arg in node.args)}

    def behind(values: Iterable[Node], through: Set[Op]) -> set[Node]:
        return _behind(values, through | _PASSING, graph.carries)

    steps = [arg for node in nodes if node.op in _STEPS for arg in node.args]
    edges = [arg for node in nodes if node.op in _EDGES for arg in node.args]
    poles = [node.args[node.op is Op.DIV] for node in nodes if node.op in (Op.DIV, Op.POWI)]
    stored = behind((store.value for store in graph.stores if not store.combiner), frozenset())
    near_zero = behind([*steps, *edges, *poles], SUMS | {Op.MUL, Op.DIV})
    # Whole recurrences would be too dear, and a sum of products is no more exact for it: so only the last sum counts.
    last = behind([*steps, *edges, *poles], {Op.MUL, Op.DIV})
    close = cancelling & (of_data | last | {node for node in near_zero if node not in rounded})

    compared = behind(steps, frozenset())
    exact = sums & compared & (cancelling | of_data)
    # A stored sum of two elements waits for memory anyway, so it may as well have the CPU's bits.
    exact |= {node for node in stored & sums if all(arg.op in READS and arg.axes for arg in node.args)}
    # IEEE's products keep the order of their factors, so `x*x - y*y` is not negative where x is at least y.
    differences = cancelling & last
    products = compared | behind((arg for node in differences for arg in node.args), frozenset())
    # With IEEE's square, `sqrt(z*z + ...)` is never under `abs(z)`, which `acos(z/sqrt(...))` counts on.
    roots = [node.args[0] for node in behind([*steps, *edges], SUMS | {Op.MUL, Op.DIV}) if node.op is Op.SQRT]
    products |= {node for node in behind(roots, SUMS) if node.op is Op.MUL and node.args[0] is node.args[1]}
    # These show the sign of a zero, which only IEEE's sum keeps.
    signed = [node.args[node.op is Op.COPYSIGN] for node in nodes if node.op in (Op.ATAN2, Op.COPYSIGN)]
    exact |= {node for node in sums & behind([*signed, *poles], {Op.MUL, Op.DIV}) if _may_be_minus_zero(node, signs)}
    exact |= {node for node in products if node.op is Op.MUL and node.type is Type.F32 and not _is_scaling(node)}
    return dict.fromkeys(close, Care.CLOSE) | dict.fromkeys(exact, Care.EXACT)


def _may_be_minus_zero(total: Node, signs: Mapping[Node, int]) -> bool:
    return signs[total] != 1 and not any(map(constant_of, total.args))


def _is_scaling(node: Node) -> bool:
    """Whether it multiplies by a power of two, which is exact on any multiplier."""
    factors = (constant_of(arg) for arg in node.args if node.op is Op.MUL)
    return any(factor is not None and abs(math.frexp(factor)[0]) == 0.5 for factor in factors)


def _rounded(nodes: Sequence[Node], known: Iterable[Node] = ()) -> set[Node]:
    """The products, and the sums that hold one. Each has an error of the size that the adder would add."""
    found = set(known)
    for node in nodes:
        passes_on = node.op in (*SUMS, Op.NEG) or _is_scaling(node)
        if not found.isdisjoint(node.args) if passes_on else node.op is Op.MUL:
            found.add(node)
    return found


def _excuses(operand: Node, user: Node, rounded: Set[Node]) -> bool:
    """A run of additions rounds too, but what is subtracted may be one of its terms, come back through memory."""
    return operand in rounded or operand.op is user.op is Op.ADD


def _behind(values: Iterable[Node], through: Set[Op], carries: Sequence[Carry]) -> set[Node]:
    """The values, and those that reach them by way of such operations and of carries."""
    sources = {leaf: (carry.initial, carry.next) for carry in carries for leaf in (carry.value, carry.final)}
    found, pending = set[Node](), list(values)
    while pending:
        if (node := pending.pop()) not in found and node.type is Type.F32:
            found.add(node)
            pending += node.args if node.op in through else sources.get(node, ())
    return found


def _signs(nodes: Sequence[Node], carries: Sequence[Carry]) -> dict[Node, int]:
    """1 or -1 where no value has the other sign, and else 0. A carry is taken to stay positive until it may not."""
    positive = set(carries)
    while True:
        assumed = {leaf for carry in positive for leaf in (carry.value, carry.final)}
        signs: dict[Node, int] = {}
        for node in nodes:
            signs[node] = 1 if node in assumed else _sign(node, [signs[arg] for arg in node.args])
        kept = {carry for carry in positive if signs[carry.initial] == signs[carry.next] == 1}
        if kept == positive:
            return signs
        positive = kept


def _sign(node: Node, operands: Sequence[int]) -> int:
    if (value := constant_of(node)) is not None:
        return 1 if value >= 0 else -1
    match node.op, operands:
        case Op.NEG, [sign]:
            return -sign
        case Op.MUL | Op.DIV, [first, second]:
            return 1 if node.args[0] is node.args[1] else first * second
        case Op.MAX, _ if 1 in operands:
            return 1
        case Op.MIN, _ if -1 in operands:
            return -1
        case Op.SUB, [first, second]:
            return first if first == -second else 0
        case Op.ADD | Op.SELECT | Op.MIN | Op.MAX, [*_, first, second]:
            return first if first == second else 0
    return int(node.op in _NEVER_NEGATIVE)


SignedTerm = tuple[Node | float, bool]  # a value or the size of a constant, and whether it is subtracted


def _takes_a_term_back(nodes: Sequence[Node]) -> bool:
    """Whether it has such as `(s + y) - s`, which measures a rounding. That needs every bit, all round it."""
    terms: dict[Node, frozenset[SignedTerm]] = {}
    for node in (each for each in nodes if each.type is Type.F32):
        value = constant_of(node)
        own: SignedTerm = (node, False) if value is None else (abs(value), value < 0)
        sides = list(_sides(node, terms))
        if node.op in SUMS and node.args[0] is not node.args[1] and sides[0] & _negated(sides[1]):
            return True
        terms[node] = frozenset([own] if value != 0 else []).union(*sides)
    return False


def _sides(node: Node, terms: Mapping[Node, frozenset[SignedTerm]]) -> Iterator[frozenset[SignedTerm]]:
    """The terms that each operand brings to a sum."""
    if node.op in SUMS:
        yield terms[node.args[0]]
    if node.op in (*SUMS, Op.NEG):
        yield terms[node.args[-1]] if node.op is Op.ADD else _negated(terms[node.args[-1]])
    elif node.op is Op.SELECT:
        yield from (terms[arm] for arm in node.args[1:])


def _negated(terms: Iterable[SignedTerm]) -> frozenset[SignedTerm]:
    return frozenset((value, not subtracted) for value, subtracted in terms)
