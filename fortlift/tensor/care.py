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
_SCALING = frozenset({Op.MUL, Op.DIV})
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

    survey = _Survey(graph, nodes)
    close = survey.cancelling & (survey.of_data | survey.last_before_a_jump | _unrounded_before_a_jump(survey))
    sums = _compared_sums(survey) | _stored_sums_of_elements(survey) | _sums_whose_zero_shows(survey)
    factors = survey.compared | _terms_of_last_differences(survey) | _squares_under_roots(survey)
    products = {node for node in factors if node.op is Op.MUL and not _is_scaling(node)}
    return dict.fromkeys(close, Care.CLOSE) | dict.fromkeys(sums | products, Care.EXACT)


class _Survey:
    """What the rules need to know of a graph. A jump is a step, an edge or a pole."""

    def __init__(self, graph: Graph, nodes: Sequence[Node]) -> None:
        self.graph, self.nodes, self.signs = graph, nodes, _signs(nodes, graph.carries)
        rounded = _rounded(nodes)
        self.rounded = _rounded(nodes, (carry.final for carry in graph.carries if carry.next in rounded))
        self.sums = {node for node in nodes if node.type is Type.F32 and node.op in SUMS}
        self.cancelling = {node for node in self.sums if self.signs[node] == 0}
        self.of_data = {node for node in self.sums if not any(_excuses(arg, node, self.rounded) for arg in node.args)}

        self.steps = [arg for node in nodes if node.op in _STEPS for arg in node.args]
        self.edges = [arg for node in nodes if node.op in _EDGES for arg in node.args]
        self.poles = [node.args[node.op is Op.DIV] for node in nodes if node.op in (Op.DIV, Op.POWI)]
        self.jumps = [*self.steps, *self.edges, *self.poles]
        self.compared = self.behind(self.steps)
        # Whole recurrences would be too dear, and a sum of products is no more exact for it: only the last sum counts.
        self.last_before_a_jump = self.behind(self.jumps, _SCALING)

    def behind(self, values: Iterable[Node], through: Set[Op] = frozenset()) -> set[Node]:
        return _behind(values, through | _PASSING, self.graph.carries)


def _unrounded_before_a_jump(survey: _Survey) -> set[Node]:
    return survey.behind(survey.jumps, SUMS | _SCALING) - survey.rounded


def _compared_sums(survey: _Survey) -> set[Node]:
    return survey.compared & (survey.cancelling | survey.of_data)


def _stored_sums_of_elements(survey: _Survey) -> set[Node]:
    """Such a sum waits for memory anyway, so it may as well have the CPU's bits."""
    stored = survey.behind(store.value for store in survey.graph.stores if not store.combiner)
    return {node for node in stored & survey.sums if all(arg.op in READS and arg.axes for arg in node.args)}


def _sums_whose_zero_shows(survey: _Survey) -> set[Node]:
    """Only IEEE's sum keeps the sign of a zero."""
    signed = [node.args[node.op is Op.COPYSIGN] for node in survey.nodes if node.op in (Op.ATAN2, Op.COPYSIGN)]
    shown = survey.sums & survey.behind([*signed, *survey.poles], _SCALING)
    return {node for node in shown if _may_be_minus_zero(node, survey.signs)}


def _terms_of_last_differences(survey: _Survey) -> set[Node]:
    """IEEE's products keep the order of their factors, so `x*x - y*y` is not negative where x is at least y."""
    return survey.behind(arg for node in survey.cancelling & survey.last_before_a_jump for arg in node.args)


def _squares_under_roots(survey: _Survey) -> set[Node]:
    """With IEEE's square, `sqrt(z*z + ...)` is never under `abs(z)`, which `acos(z/sqrt(...))` counts on."""
    roots = (node for node in survey.behind([*survey.steps, *survey.edges], SUMS | _SCALING) if node.op is Op.SQRT)
    terms = survey.behind((root.args[0] for root in roots), SUMS)
    return {node for node in terms if node.op is Op.MUL and node.args[0] is node.args[1]}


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
    """A run of additions rounds too. But what is subtracted from just one may be its term, come back through memory."""
    is_a_run = operand.op is Op.ADD and any(each.op is Op.ADD for each in (user, *operand.args))
    return operand in rounded or is_a_run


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
