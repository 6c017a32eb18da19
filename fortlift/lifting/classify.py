"""Decides which loops of a trace are parallel, and which must run in order inside a kernel."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from fortlift.diagnostics import KeepOnCpu, Sequential
from fortlift.lifting import reasons
from fortlift.lifting.dependence import Conflict
from fortlift.lifting.pairs import Pair, conflicts
from fortlift.lifting.trace import Trace, TracedLoop
from fortlift.tensor.builder import Builder
from fortlift.tensor.graph import Axis, Cell, Footprint, Node, walk


@dataclass(frozen=True)
class Verdict:
    serial: frozenset[Axis]
    summing: frozenset[Axis]  # parallel but for values that the body never uses, which a later graph carries
    live: frozenset[Node]
    footprints: tuple[Footprint, ...]
    doubted: tuple[Pair, ...]  # those that isl could not tell apart


def classify(build: Builder, trace: Trace, reduces: reasons.Reduces) -> Verdict:
    live = live_nodes(trace)
    footprints = footprints_of(trace, live)
    serial: set[Axis] = set()
    summing: set[Axis] = set()
    doubted: dict[Pair, None] = {}
    inside: dict[Axis, list[Footprint]] = defaultdict(list)
    for footprint in footprints:
        for axis in () if footprint.access.array in trace.turned else footprint.axes:
            inside[axis].append(footprint)
    for loop in trace.loops:
        if loop.left:
            serial.add(loop.axis)
            continue
        may_be_serial = loop.outer and not loop.unordered
        refusal = KeepOnCpu if loop.unordered else Sequential
        if carries := loop.live_carries(live):
            if loop.outer and serial.isdisjoint(loop.outer) and _sums_inner_results(loop, trace, live):
                summing.add(loop.axis)
            elif may_be_serial:
                serial.add(loop.axis)
                continue
            else:
                reason = reasons.of_carried_values(loop, carries, reduces)
                raise refusal(reason, *(carry.next.position for carry in carries))
        doubts, conflict = through_memory(build, loop, inside[loop.axis], serial)
        if conflict is None:
            doubted.update(dict.fromkeys(doubts))
        elif may_be_serial:
            serial.add(loop.axis)
        else:
            reason = reasons.of_conflict(build, loop, doubts[0], conflict, inside[loop.axis], reduces)
            raise refusal(reason, *(footprint.position for footprint in doubts[0]))
    return Verdict(frozenset(serial), frozenset(summing - serial), live, footprints, tuple(doubted))


def through_memory(
    build: Builder, loop: TracedLoop, footprints: Sequence[Footprint], serial: set[Axis]
) -> tuple[list[Pair], Conflict | None]:
    """The pairs that a guard must clear; or else one pair that none can, and how its iterations meet."""
    # A parallel loop is moved outside the serial ones around it, so those are not held equal.
    same = [axis for axis in loop.outer if axis not in serial]
    doubts = []
    for (write, other), conflict in conflicts(build, footprints, same, loop.axis):
        if conflict.witness or not _can_be_guarded(loop, write):
            return [(write, other)], conflict
        doubts.append((write, other))
    return doubts, None


def _can_be_guarded(loop: TracedLoop, write: Footprint) -> bool:
    # A condition may pick just one of the iterations. An inner loop need not count on that: it can run in order.
    if loop.axis not in write.access.axes and (loop.outer or loop.axis not in write.guard.axes):
        return False
    return write.access.array.variable is not None  # the guards run before temporaries exist


def _needed(trace: Trace) -> list[Node]:
    """What the stores and the bounds of the loops use."""
    stores = [store for span in trace.spans for store in span.stores]
    stored = [node for store in stores for node in (store.value, store.guard, *store.access.atoms)]
    stored += [loop.left for loop in trace.loops if loop.left]
    return stored + [node for loop in trace.loops for node in (loop.axis.start, loop.axis.stop, loop.axis.step)]


def _sums_inner_results(loop: TracedLoop, trace: Trace, live: frozenset[Node]) -> bool:
    """Whether loops inside it carry values of their own, and nothing but its own carries uses what it carries."""
    others = [(each, carry) for each in trace.loops if each is not loop for carry in each.live_carries(live)]
    if not any(loop.axis in each.outer for each, _ in others):
        return False
    roots = _needed(trace) + [node for _, carry in others for node in (carry.initial, carry.next)]
    roots += [atom for touch in trace.touches for atom in touch.access.atoms]
    return {carry.value for carry in loop.carries}.isdisjoint(walk(roots, through_subscripts=True))


def live_nodes(trace: Trace) -> frozenset[Node]:
    """Raises KeepOnCpu if the running value of a reduction is among them."""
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
                    f"it uses the value that {node.detail.shown} has partway through a loop; "
                    "if its final value is meant, use it only after the loop"
                )
    return frozenset(live)


def footprints_of(trace: Trace, live: frozenset[Node]) -> tuple[Footprint, ...]:
    """Each distinct access once: a write at its first place in the text and a read at its last, the worst cases."""
    distinct: dict[Footprint, Footprint] = {}
    for touch in trace.touches:
        key = replace(touch.footprint, order=0)
        if touch.value in live or (touch.value is None and key not in distinct):
            distinct[key] = touch.footprint
    return tuple(distinct.values())
