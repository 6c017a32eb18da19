"""Decides which loops of a trace are parallel, and which must run in order inside a kernel."""

import itertools
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

from fortlift.diagnostics import KeepOnCpu
from fortlift.lifting import dependence
from fortlift.lifting.execute import JUMP
from fortlift.lifting.trace import Trace, TracedLoop
from fortlift.tensor.builder import Builder
from fortlift.tensor.graph import Array, Axis, Cell, Footprint, Node, walk
from fortlift.tensor.ops import Op


@dataclass(frozen=True)
class Verdict:
    serial: frozenset[Axis]
    summing: frozenset[Axis]  # parallel but for values that the body never uses, which a later graph carries
    live: frozenset[Node]
    footprints: tuple[Footprint, ...]
    doubted: tuple[tuple[Footprint, Footprint], ...]  # a write and another access that isl could not tell apart


def classify(build: Builder, trace: Trace) -> Verdict:
    live = _live_nodes(trace)
    footprints = _footprints(trace, live)
    serial: set[Axis] = set()
    summing: set[Axis] = set()
    doubted: dict[tuple[Footprint, Footprint], None] = {}
    for loop in trace.loops:
        # A parallel loop is moved outside the serial ones around it, so those are not held equal.
        same = [axis for axis in loop.outer if axis not in serial]
        reason, doubts = _carried_scalar(loop, live), []
        if reason and loop.outer and serial.isdisjoint(loop.outer) and _sums_inner_results(loop, trace, live):
            reason = None
            summing.add(loop.axis)
        for write, other in () if reason else _pairs(footprints, loop.axis):
            if conflict := dependence.across(build, write, other, same, loop.axis):
                if reason := _describe(loop, write, other, conflict):
                    break
                doubts.append((write, other))
        if reason and (not loop.outer or loop.unordered):
            raise KeepOnCpu(reason)
        if reason:
            serial.add(loop.axis)
        else:
            doubted.update(dict.fromkeys(doubts))
    return Verdict(frozenset(serial), frozenset(summing - serial), live, footprints, tuple(doubted))


def _needed(trace: Trace) -> list[Node]:
    stores = [store for span in trace.spans for store in span.stores]
    stored = [node for store in stores for node in (store.value, store.guard, *store.access.atoms)]
    return stored + [node for loop in trace.loops for node in (loop.axis.start, loop.axis.stop, loop.axis.step)]


def _sums_inner_results(loop: TracedLoop, trace: Trace, live: frozenset[Node]) -> bool:
    """Whether loops inside it carry values of their own, and nothing but its own carries uses what it carries."""
    others = [(each, carry) for each in trace.loops if each is not loop for carry in each.live_carries(live)]
    if not any(loop.axis in each.outer for each, _ in others):
        return False
    roots = _needed(trace) + [node for _, carry in others for node in (carry.initial, carry.next)]
    roots += [atom for touch in trace.touches for atom in touch.access.atoms]
    return {carry.value for carry in loop.carries}.isdisjoint(walk(roots, through_subscripts=True))


def _live_nodes(trace: Trace) -> frozenset[Node]:
    carries = {node: carry for loop in trace.loops for carry in loop.carries for node in (carry.value, carry.final)}
    pending = _needed(trace)
    live: set[Node] = set()
    while pending:
        fresh = set(walk(pending, through_subscripts=True)) - live
        live |= fresh
        pending = []
        for node in fresh:
            if carry := carries.get(node):
                pending += (carry.initial, carry.next)
            elif isinstance(node.detail, Cell):
                raise KeepOnCpu(
                    f"it uses the value that {node.detail.name} has partway through a loop; "
                    "use it only after the loop, and leave running totals to a loop on the CPU"
                )
    return frozenset(live)


def _footprints(trace: Trace, live: frozenset[Node]) -> tuple[Footprint, ...]:
    """Each distinct access once: a write at its first place in the text and a read at its last, the worst cases."""
    distinct: dict[Footprint, Footprint] = {}
    for touch in trace.touches:
        key = replace(touch.footprint, order=0)
        if touch.value in live or (touch.value is None and key not in distinct):
            distinct[key] = touch.footprint
    return tuple(distinct.values())


def _pairs(footprints: tuple[Footprint, ...], axis: Axis) -> Iterator[tuple[Footprint, Footprint]]:
    by_array: dict[Array, list[Footprint]] = defaultdict(list)
    for footprint in footprints:
        if axis in footprint.axes:
            by_array[footprint.access.array].append(footprint)
    for group in by_array.values():
        writes = [each for each in group if each.writes]
        yield from itertools.product(writes, (each for each in group if not each.writes))
        yield from itertools.combinations_with_replacement(writes, 2)


def _carried_scalar(loop: TracedLoop, live: frozenset[Node]) -> str | None:
    for carry in loop.live_carries(live):
        assert isinstance(carry.value.detail, Cell)
        name = carry.value.detail.name
        if name.startswith(JUMP):
            remedy = "find where to stop with a min reduction, and run a second loop up to there"
            return f"an iteration can end the whole loop, so each depends on those before it; {remedy}"
        if _looks_like_reduction(carry.value, carry.next):
            remedy = "name it in a reduction clause of a loop directive"
        else:
            remedy = "set it in every iteration, or make it private"
        return f"{name} carries a value from one iteration of {loop.axis.name} to the next; {remedy}"
    return None


def _looks_like_reduction(running: Node, following: Node) -> bool:
    if following.op is Op.SELECT:
        condition, *arms = following.args
        is_extremum = condition.op in (Op.LT, Op.LE) and set(condition.args) == set(arms)
        return is_extremum or (running in arms and any(running in arm.args for arm in arms))
    return following.op in (Op.ADD, Op.SUB, Op.MUL, Op.MIN, Op.MAX, Op.AND, Op.OR, Op.XOR)


def _describe(loop: TracedLoop, write: Footprint, other: Footprint, conflict: dependence.Conflict) -> str | None:
    """Why the loop is not parallel; None if a run-time guard may yet show that it is."""
    axis, name = loop.axis, write.access.array.name
    remedy = "combine the values with a reduction clause" if other.writes else "write to a second array"
    if conflict.witness is None:
        # A condition may pick just one of the iterations. An inner loop need not count on that: it can run in order.
        if axis not in write.access.axes and (loop.outer or axis not in write.guard.axes):
            return f"every iteration of {axis.name} writes the same elements of {name}; {remedy}"
        if write.access.array.variable:
            return None
        # The guards run before temporaries exist.
        return f"two iterations of {axis.name} may use one element of {name}; {remedy}"
    writer, visitor = (f"{axis.name}={instance.indices[axis]}" for instance in conflict.witness)
    element = f"{name}({', '.join(map(str, conflict.witness[0].subscripts))})"
    if loop.unordered and not other.writes:
        return f"an array statement assigns {element}, and reads it for another element; {remedy}"
    if other.writes:
        return f"iterations {visitor} and {writer} both write {element}; {remedy}"
    return f"iteration {visitor} reads {element}, which iteration {writer} writes; {remedy}"
