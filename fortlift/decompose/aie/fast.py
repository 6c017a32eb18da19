"""Estimates a stage's fast body: which of the library's forms it uses, and what they cost."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from fortlift.decompose.aie.plan import Costs, FastBody, use_of
from fortlift.ops import Op, Type
from fortlift.tensor.arithmetic import Arithmetic, Care
from fortlift.tensor.builder import constant_of
from fortlift.tensor.care import SUMS
from fortlift.tensor.graph import Axis, Graph, Node

IN_FLIGHT = (4, 2, 1)  # vectors, in a pass of the loop
DEPENDENT_CYCLES = 3  # for each slot of a form whose steps wait for each other
_ARITHMETIC = SUMS | {Op.MUL}
_SUM_FORMS = {Care.PLAIN: "add", Care.CLOSE: "add_closely", Care.EXACT: "add_exactly"}


class _Step(NamedTuple):
    """One use of a fast form. Where two nodes need the same step, it is made once."""

    form: str
    on: Node

    @property
    def use(self) -> tuple[str, str]:
        return f"fast::{self.form}", self.on.type.value


def fast_body(
    graph: Graph, nodes: Sequence[Node], care: Mapping[Node, Care], arithmetic: Arithmetic, costs: Costs
) -> FastBody:
    """Without its loads and stores, and with one vector in flight."""
    operations = [node for node in nodes if node.args]
    offered = (node for node in operations if node.type.is_real and costs.offers(*_Step(node.op.label, node).use))
    forms = frozenset((node.op, node.type) for node in offered)
    uses: dict[_Step | Node, tuple[tuple[str, str], frozenset[Axis]]] = {}
    ready: dict[Node, float] = {}
    innermost = frozenset(graph.serial[-1:] or graph.parallel)
    for node in operations:
        steps = list(_steps(node, care, forms))
        if arithmetic is Arithmetic.FAST:
            steps = [step for step in steps if not step.form.startswith("is_")]
        uses |= {step: (step.use, step.on.axes) for step in steps}
        if not (steps or _is_fused(node, care)):
            uses[node] = use_of(node), node.axes
        waits = (step for step in steps if not step.form.startswith("is_") and step.on.axes & innermost)
        wait = DEPENDENT_CYCLES * sum(costs.cycles(*step.use) for step in waits)
        own = costs.cycles(*use_of(node)) if node in uses and node.axes & innermost else wait
        ready[node] = own + max(ready.get(arg, 0) for arg in node.args)
    cycles: Counter[frozenset[Axis]] = Counter()
    for use, axes in uses.values():
        cycles[axes] += round(costs.cycles(*use))
    made = [use for use, _ in uses.values()]
    own_code = costs.code_bytes(made * 2) - costs.code_bytes(made)  # the routines are the careful body's
    return FastBody(arithmetic, care, forms, dict(cycles), max(ready.values(), default=0), own_code)


def _is_arithmetic(node: Node) -> bool:
    return node.op in _ARITHMETIC and node.type.is_real


def _is_fused(node: Node, care: Mapping[Node, Care]) -> bool:
    is_plain = node.op in SUMS and node.type is Type.F32 and node not in care
    return is_plain and any(arg.op is Op.MUL and arg not in care for arg in node.args)


def _steps(node: Node, care: Mapping[Node, Care], forms: frozenset[tuple[Op, Type]]) -> Iterator[_Step]:
    variables = [arg for arg in node.args if constant_of(arg) is None]
    if node.type is Type.F32 and node.op in SUMS:
        yield from (_Step("is_grainy", arg) for arg in variables if not _is_arithmetic(arg) and arg.op is not Op.CARRY)
        if not _is_fused(node, care):
            yield _Step(_SUM_FORMS[care.get(node, Care.PLAIN)], node)
    elif node.type is Type.F32 and node.op is Op.MUL:
        yield from (_Step("is_tiny", arg) for arg in variables)
        if node in care:
            yield _Step("mul_exactly", node)
        else:
            steady, varying = sorted(node.args, key=lambda arg: (len(arg.axes), arg.op is not Op.EXTRACT_SLICE))
            yield from (_Step("cut_invariant", steady), _Step("cut", varying), _Step("mac", node))
    elif (node.op, node.type) in forms:
        if node.type is Type.F64:
            yield from (_Step("unpack", arg) for arg in node.args if not _is_arithmetic(arg))
        if node.op is Op.DIV and node.args[1].axes < node.axes:
            yield from (_Step("divisor", node.args[1]), _Step("div_by", node))
        else:
            yield _Step(node.op.label, node)
