"""Estimates a stage's fast body: which of the library's forms it uses, and what they cost."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from fortlift.decompose.aie.plan import Costs, use_of
from fortlift.ops import Op, Type
from fortlift.tensor.arithmetic import Care, Rounding
from fortlift.tensor.builder import constant_of
from fortlift.tensor.care import SUMS
from fortlift.tensor.graph import Axis, Graph, Node

_ARITHMETIC = SUMS | {Op.MUL}
_BESIDE = frozenset({"is_tiny", "is_grainy", "cut_invariant"})  # steps that the result does not wait for alone
_SUM_FORMS = {Care.PLAIN: "add", Care.CLOSE: "add_closely", Care.EXACT: "add_exactly"}
Forms = frozenset[tuple[Op, Type]]


class _Step(NamedTuple):
    """One use of a fast form. Where two nodes need the same step, it is made once."""

    form: str
    on: Node

    @property
    def use(self) -> tuple[str, str]:
        return f"fast::{self.form}", self.on.type.value


def long_forms(nodes: Sequence[Node], costs: Costs) -> Forms:
    """Those of the operations that the library has inline, at a great cost in code. For floats, the exact ones."""
    reals = (node for node in nodes if node.args and node.type.is_real)
    offered = (node for node in reals if _is_arithmetic(node) or costs.offers(*_Step(node.op.label, node).use))
    return frozenset((node.op, node.type) for node in offered)


@dataclass(frozen=True)
class Tally:
    """A fast body's operations, without its loads and stores."""

    cycles: Counter[frozenset[Axis]]  # for one vector, by the axes that the work varies along
    latency: float
    varying_bytes: int  # of code, for each vector in flight
    invariant_bytes: int
    has_fast_form: bool


def tally(
    graph: Graph, nodes: Sequence[Node], care: Mapping[Node, Care], arithmetic: Rounding, forms: Forms, costs: Costs
) -> Tally:
    uses: dict[_Step | Node, tuple[tuple[str, str], frozenset[Axis]]] = {}
    ready: dict[Node, float] = {}
    innermost = frozenset(graph.serial[-1:] or graph.parallel)
    factors = Counter(arg for node in nodes if node.op is Op.MUL for arg in node.args)
    for node in (each for each in nodes if each.args):
        steps = list(_steps(node, care, forms, factors))
        if arithmetic is Rounding.FAST:
            steps = [step for step in steps if not step.form.startswith("is_")]
        uses |= {step: (step.use, step.on.axes) for step in steps}
        if not (steps or _is_fused(node, care)):
            uses[node] = use_of(node), node.axes
        waits = [step.use for step in steps if step.form not in _BESIDE and step.on.axes & innermost]
        own = sum(costs.latency(*use) for use in ([use_of(node)] if node in uses and node.axes & innermost else waits))
        ready[node] = own + max(ready.get(arg, 0) for arg in node.args)
    cycles: Counter[frozenset[Axis]] = Counter()
    sizes: Counter[bool] = Counter()
    for use, axes in uses.values():
        cycles[axes] += round(costs.cycles(*use))
        sizes[bool(axes)] += costs.code_bytes([use, use]) - costs.code_bytes([use])  # routines are counted already
    has_fast_form = any(isinstance(each, _Step) for each in uses)
    return Tally(cycles, max(ready.values(), default=0), sizes[True], sizes[False], has_fast_form)


def _is_arithmetic(node: Node) -> bool:
    return node.op in _ARITHMETIC and node.type.is_real


def _adds_a_constant(node: Node) -> bool:
    return node.op in SUMS and any(constant_of(arg) for arg in node.args)


def _is_fused(node: Node, care: Mapping[Node, Care]) -> bool:
    is_plain = node.op in SUMS and node.type is Type.F32 and node not in care
    return is_plain and any(arg.op is Op.MUL and arg not in care for arg in node.args)


def _steps(node: Node, care: Mapping[Node, Care], forms: Forms, factors: Counter[Node]) -> Iterator[_Step]:
    if care.get(node) is Care.EXACT and (node.op, node.type) not in forms:
        return
    variables = [arg for arg in node.args if constant_of(arg) is None]
    if node.type is Type.F32 and node.op in SUMS:
        yield from (_Step("is_grainy", arg) for arg in variables if not _is_arithmetic(arg) and arg.op is not Op.CARRY)
        if not _is_fused(node, care):
            yield _Step(_SUM_FORMS[care.get(node, Care.PLAIN)], node)
    elif node.type is Type.F32 and node.op is Op.MUL:
        yield from (_Step("is_tiny", arg) for arg in variables if not _adds_a_constant(arg))
        if node in care:
            yield _Step("mul_exactly", node)
        else:
            steady, varying = sorted(node.args, key=lambda arg: (len(arg.axes), -factors[arg]))
            yield from (_Step("cut_invariant", steady), _Step("cut", varying), _Step("mac", node))
    elif (node.op, node.type) in forms:
        if _is_arithmetic(node):
            yield from (_Step("unpack", arg) for arg in node.args if not _is_arithmetic(arg))
        if node.op is Op.DIV and node.args[1].axes < node.axes:
            yield from (_Step("divisor", node.args[1]), _Step("div_by", node))
        else:
            yield _Step(node.op.label, node)
