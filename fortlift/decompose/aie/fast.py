"""Estimates a stage's fast body: which of the library's forms it uses, and what they cost."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from fortlift.decompose.aie.plan import Costs, FastBody, use_of
from fortlift.devices import AieRates
from fortlift.ops import Number, Op, Type
from fortlift.tensor.arithmetic import Care, Rounding
from fortlift.tensor.builder import constant_of
from fortlift.tensor.care import SUMS
from fortlift.tensor.graph import Axis, Graph, Node, walk

SPARE_BYTES = {0: 0, 60: 2048, 110: 4096}  # from these latencies on, since a longer body has more values waiting
FEWEST_IN_A_BLOCK = 4  # vectors, that the parts of a split loop go through in turn
LONGEST_LIGHT = 24  # cycles; a longer operation is measured as a whole pass of a loop
# Light operations take so many cycles for each slot: in one pass that runs out of registers, and in pipelined parts.
CROWDED, PARTED = 2.8, 1.55
SCALED, MOST_SCALINGS = ("scaled", "f64"), 64  # the product of a double and a power of two, and that power
_ARITHMETIC = SUMS | {Op.MUL}
_BESIDE = frozenset({"is_tiny", "is_grainy", "cut_invariant"})  # steps that the result does not wait for alone
_SUM_FORMS = {Care.PLAIN: "add", Care.CLOSE: "add_closely", Care.EXACT: "add_exactly"}
Use = tuple[str, str]
Pairs = frozenset[Use]  # of the routines that take two vectors
Forms = frozenset[tuple[Op, Type]]


class FormStage(NamedTuple):
    """It takes some of the operation's operands, and then what the stage before gave."""

    form: str
    operands: tuple[int, ...]
    members: tuple[str, ...] = ()  # of its result, if that is not one vector


# These forms go in stages, between which a loop can be split.
STAGES = {
    (Op.DIV, Type.F32): (
        FormStage("reciprocal_digits", (1,)),
        FormStage("quotient_digits", (0, 1)),
        FormStage("quotient", (0, 1)),
    ),
    (Op.SQRT, Type.F32): (FormStage("root_guess", (0,)), FormStage("root_digits", (0,)), FormStage("root", (0,))),
    (Op.EXP, Type.F32): (FormStage("exp_power", (0,), ("fraction", "exponent")), FormStage("exp_of_power", (0,))),
}


class _Step(NamedTuple):
    """One use of a fast form. Where two nodes need the same step, it is made once."""

    form: str
    on: Node

    @property
    def use(self) -> tuple[str, str]:
        return f"fast::{self.form}", self.on.type.value


def doublings(factor: Number | None) -> int:
    """The sums of a value with itself that stand in for a product by that constant, or 0 if a product is quicker."""
    return {2.0: 1, 4.0: 2, 8.0: 3}.get(factor or 0, 0)


def halvings(factor: Number | None) -> int:
    """By how much a product by that constant lowers the exponent, or 0 if it is no small power of a half."""
    return {0.5**count: count for count in range(1, 9)}.get(factor or 0, 0)


def scalings(factor: Number | None) -> int:
    """By how much a product by that constant raises a double's exponent, or 0 if it is no modest power of two."""
    fraction, exponent = math.frexp(factor or 0)
    return exponent - 1 if fraction == 0.5 and abs(exponent) <= MOST_SCALINGS else 0


def use_for_both(op: Op, type: Type) -> Use:
    """How the cost tables would name a routine that performs the operation on two vectors."""
    return f"{op.label}_both", type.value


def pairs_for(nodes: Sequence[Node], costs: Costs) -> Pairs:
    wanted = (use_for_both(node.op, node.type) for node in nodes if node.axes and not _is_scaling(node))
    return frozenset(use for use in wanted if costs.offers(*use))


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
    routines: frozenset[Use]  # that the careful body does not call


def tally(
    graph: Graph,
    nodes: Sequence[Node],
    care: Mapping[Node, Care],
    arithmetic: Rounding,
    forms: Forms,
    pairs: Pairs,
    in_flight: int,
    costs: Costs,
) -> Tally:
    def sharers(use: Use) -> int:
        return min(2, in_flight) if use in pairs else 1

    uses: dict[_Step | Node, tuple[tuple[str, str], frozenset[Axis]]] = {}
    ready: dict[Node, float] = {}
    innermost = frozenset(graph.serial[-1:] or graph.parallel)
    factors = Counter(arg for node in nodes if node.op is Op.MUL for arg in node.args)
    for node in (each for each in nodes if each.args):
        steps = list(_steps(node, care, forms, factors))
        if arithmetic is Rounding.FAST:
            steps = [step for step in steps if not step.form.startswith("is_")]
        uses |= {step: (step.use, step.on.axes) for step in steps}
        if not steps:
            both = use_for_both(node.op, node.type)
            uses[node] = SCALED if _is_scaling(node) else both if both in pairs else use_of(node), node.axes
        waits = [step.use for step in steps if step.form not in _BESIDE and step.on.axes & innermost]
        waits += [uses[node][0]] if node in uses and node.axes & innermost else []
        own = sum(costs.latency(*use) / sharers(use) for use in waits)
        ready[node] = own + max(ready.get(arg, 0) for arg in node.args)
    cycles: Counter[frozenset[Axis]] = Counter()
    sizes: Counter[bool] = Counter()
    for use, axes in uses.values():
        cycles[axes] += round(costs.cycles(*use) / sharers(use))
        own_bytes = costs.code_bytes([use, use]) - costs.code_bytes([use])  # routines are counted already
        sizes[bool(axes)] += own_bytes // sharers(use)
    has_fast_form = any(isinstance(each, _Step) for each in uses)
    inner = [costs.cycles(*use) / sharers(use) for use, axes in uses.values() if axes & innermost]
    crowded = sum(each * (CROWDED if each <= LONGEST_LIGHT else 1) for each in inner) if not graph.serial else 0
    routines = pairs | {SCALED for node in nodes if _is_scaling(node)}
    return Tally(cycles, max([round(crowded), *ready.values()]), sizes[True], sizes[False], has_fast_form, routines)


def spare_bytes(graph: Graph, found: Tally) -> int:
    """Of the stack, for a body that may be too long to be pipelined in one piece. Only words can wait there."""
    if graph.serial or not any(node.axes and node.type in (Type.F32, Type.I32) for node in walk(graph.roots)):
        return 0
    return max(size for latency, size in SPARE_BYTES.items() if found.latency >= latency)


def waits(fast: FastBody, slots: float, in_flight: int, rates: AieRates, may_split: bool) -> float:
    """The cycles of each vector beyond its slots, in a loop that is too long to be pipelined whole."""
    whole = (rates.loop_latency + max(0.0, fast.latency - slots)) / in_flight
    in_parts = max(PARTED * slots, fast.latency / 2) - slots
    return min(whole, in_parts) if may_split and fast.spare_bytes else whole


def _is_arithmetic(node: Node) -> bool:
    return node.op in _ARITHMETIC and node.type is Type.F32


def _is_scaling(node: Node) -> bool:
    return node.type is Type.F64 and node.op is Op.MUL and any(scalings(constant_of(arg)) for arg in node.args)


def _adds_a_constant(node: Node) -> bool:
    return node.op in SUMS and any(constant_of(arg) for arg in node.args)


def _steps(node: Node, care: Mapping[Node, Care], forms: Forms, factors: Counter[Node]) -> Iterator[_Step]:
    if care.get(node) is Care.EXACT and (node.op, node.type) not in forms:
        return
    variables = [arg for arg in node.args if constant_of(arg) is None]
    if node.type is Type.F32 and node.op in SUMS:
        yield from (_Step("is_grainy", arg) for arg in variables if not _is_arithmetic(arg) and arg.op is not Op.CARRY)
        yield _Step(_SUM_FORMS[care.get(node, Care.PLAIN)], node)
    elif node.type is Type.F32 and node.op is Op.MUL:
        yield from (_Step("is_tiny", arg) for arg in variables if not _adds_a_constant(arg))
        steady, varying = sorted(node.args, key=lambda arg: (len(arg.axes), -factors[arg]))
        if node in care:
            yield _Step("mul_exactly", node)
        elif halvings(constant_of(steady)) or doublings(constant_of(steady)):
            yield _Step("halved" if halvings(constant_of(steady)) else "add", node)
        else:
            yield from (_Step("cut_invariant", steady), _Step("cut", varying), _Step("mul", node))
    elif (node.op, node.type) in forms:
        if stages := STAGES.get((node.op, node.type)):
            yield from (_Step(form, node.args[own[0]] if len(own) == 1 else node) for form, own, _ in stages)
        elif node.op is Op.DIV and node.args[1].axes < node.axes:
            yield from (_Step("divisor", node.args[1]), _Step("div_by", node))
        else:
            yield _Step(node.op.label, node)
