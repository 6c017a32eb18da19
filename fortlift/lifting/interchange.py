"""Finds the stores that keep an outermost loop from being parallel, if they can run after it with that loop inside.

In `t = sum(a(:, i) * x); y = y + a(:, i) * t`, each i adds to all of y. So the sums run for all i at once, and then
each element of y takes its terms in the order of i.
"""

from collections import defaultdict
from dataclasses import replace

from fortlift.lifting.classify import footprints_of, live_nodes, through_memory
from fortlift.lifting.pairs import conflicts
from fortlift.lifting.trace import Trace
from fortlift.ops import READS, Op
from fortlift.tensor.builder import Builder
from fortlift.tensor.graph import Array, Footprint, Node, Store, walk


def interchanged(build: Builder, trace: Trace) -> Trace | None:
    """The trace with those arrays marked. None if other work needs their values, or no loop is then parallel."""
    outermost = [loop for loop in trace.loops if not loop.outer]
    if len(outermost) != 1 or outermost[0].unordered:
        return None
    by_array: dict[Array, list[Footprint]] = defaultdict(list)
    for footprint in footprints_of(trace, live_nodes(trace)):
        by_array[footprint.access.array].append(footprint)
    inside = {array: [each for each in group if each.axes] for array, group in by_array.items()}
    turned = {array for array, group in inside.items() if through_memory(build, outermost[0], group, set())[1]}
    stores = [store for span in trace.spans for store in span.stores]
    while more := {each.access.array for each in stores if _arrays_read(_used_by(each)) & turned} - turned:
        turned |= more
    spans = [replace(span, stores=[s for s in span.stores if s.access.array not in turned]) for span in trace.spans]
    if not turned or _arrays_read(list(live_nodes(replace(trace, spans=tuple(spans))))) & turned:
        return None
    if not all(_can_turn(build, trace, array, by_array[array]) for array in turned):
        return None
    return replace(trace, turned=frozenset(turned))


def _can_turn(build: Builder, trace: Trace, array: Array, footprints: list[Footprint]) -> bool:
    """All its accesses must be in one span, whose inner loops are parallel even across outer iterations."""
    homes = [span for span in trace.spans if any(store.access.array is array for store in span.stores)]
    if len(homes) != 1 or not array.variable or array in trace.results:
        return False
    (span,) = homes
    inner = span.loops[1:]
    reads = (node for node in live_nodes(trace) if node.op in READS and node.access.array is array)
    if not inner or any(node.access.epoch != span.epoch for node in reads):
        return False
    used = [node for store in span.stores if store.access.array is array for node in _used_by(store)]
    if any(node.op is Op.CARRY for node in used) or any(loop.left and loop.axis in inner for loop in trace.loops):
        return False
    return not any(next(conflicts(build, footprints, inner[:depth], axis), None) for depth, axis in enumerate(inner))


def _used_by(store: Store) -> list[Node]:
    return walk([store.value, store.guard, *store.access.atoms], through_subscripts=True)


def _arrays_read(nodes: list[Node]) -> set[Array]:
    return {node.access.array for node in nodes if node.op in READS}
