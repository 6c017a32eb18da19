"""Cuts a trace into graphs, one iteration space each.

Parallel loops may be split at any statement, and moved outside serial ones. A serial loop stays whole. A value that
crosses a cut is worked out again, or, if memory may have changed meanwhile, goes through a temporary.
"""

import itertools
from dataclasses import dataclass, field, replace

from fortlift.diagnostics import KeepOnCpu, Position
from fortlift.lifting import dependence
from fortlift.lifting.classify import Verdict
from fortlift.lifting.trace import Trace, TracedLoop, TracedSpan
from fortlift.ops import READS, Op
from fortlift.tensor.addressing import all_roots
from fortlift.tensor.builder import Builder
from fortlift.tensor.graph import Axis, Carry, Cell, Graph, Node, Store, walk
from fortlift.tensor.rewrite import rewrite
from fortlift.tensor.rounds import spill


class Tangled(KeepOnCpu):
    """A serial loop is more than one graph can be."""

    loop: TracedLoop


@dataclass(eq=False)
class _Part:
    """The spans of one graph: a single one, or all those of a serial loop. A summing loop's carries have none."""

    spans: list[TracedSpan]
    serial_loop: TracedLoop | None
    spills: list[Store] = field(default_factory=list)
    is_turned: bool = False  # its outermost loop runs in order, inside the others

    def lies_in(self, axis: Axis) -> bool:
        return axis in (self.serial_loop.outer if self.serial_loop else self.spans[0].loops)


def distribute(build: Builder, trace: Trace, verdict: Verdict, position: Position) -> list[Graph]:
    loops = {loop.axis: loop for loop in trace.loops}

    def outermost_serial(span: TracedSpan) -> TracedLoop | int:
        """The outermost serial loop around the span. Without one, a key that no other span has."""
        return next((loops[axis] for axis in span.loops if axis in verdict.serial), span.epoch)

    def only(span: TracedSpan, turned: bool) -> TracedSpan:
        return replace(span, stores=[each for each in span.stores if (each.access.array in trace.turned) is turned])

    parts = [
        _Part(list(spans), key if isinstance(key, TracedLoop) else None)
        for key, spans in itertools.groupby((only(span, False) for span in trace.spans), outermost_serial)
    ]
    for loop in reversed(trace.loops):
        if loop.axis in verdict.summing:
            ends = (number for number, part in enumerate(parts, 1) if part.lies_in(loop.axis))
            parts.insert(max(ends), _Part([], loop))
    by_epoch = {span.epoch: part for part in parts for span in part.spans}
    by_final = {carry.final: part for part in parts if part.serial_loop for carry in part.serial_loop.carries}
    # A graph that runs last can read for itself what has not been stored since.
    settled = {store.access.array: part for part in parts for span in part.spans for store in span.stores}
    parts += [_Part([turned], None, is_turned=True) for span in trace.spans if (turned := only(span, True)).stores]
    spilled: dict[Node, Node] = {}
    graphs = []
    for part in reversed(parts):  # a part's spills are known once the later ones are made
        graph = _serial_graph(build, part, trace, verdict, position) if part.serial_loop else _parallel_graph(part)
        replacements = {}
        for node in walk(all_roots(graph), through_subscripts=True):
            owner = by_epoch.get(node.access.epoch) if node.op in READS else by_final.get(node)
            if owner and part.is_turned and node.op in READS:
                writer = settled.get(node.access.array)
                if not writer or parts.index(writer) < parts.index(owner):
                    continue
                if owner.serial_loop:
                    raise KeepOnCpu(f"{node.access.array.shown} changes in a loop that must run in order")
            if owner and owner is not part:
                if node not in spilled:
                    name = node.detail.name if isinstance(node.detail, Cell) else node.access.array.name
                    axes = owner.serial_loop.outer if owner.serial_loop else owner.spans[0].loops
                    owner.spills.append(spill(build, node, axes, name, position))
                    spilled[node] = build.read(owner.spills[-1].access)
                replacements[node] = spilled[node]
        if graph.stores:
            graphs.append(rewrite(build, graph, replacements, lambda access: replace(access, epoch=0)))
    return graphs[::-1]


def _parallel_graph(part: _Part) -> Graph:
    (span,) = part.spans
    if part.is_turned:
        parallel, serial = span.loops[1:], span.loops[:1]
        return Graph(parallel, serial, (), tuple(replace(store, axes=parallel + serial) for store in span.stores))
    return Graph(span.loops, (), (), (*span.stores, *part.spills))


def _serial_graph(build: Builder, part: _Part, trace: Trace, verdict: Verdict, position: Position) -> Graph:
    assert part.serial_loop
    top = part.serial_loop
    if top.axis in verdict.summing:
        return Graph(top.outer, (top.axis,), _flatten_carries(build, [top], verdict) or (), tuple(part.spills))
    too_tangled = Tangled(
        f"the loop at {top.position.seen_from(position)} must run in order, and holds more than one plain nest of "
        "work; split it if its parts are independent, or make it a loop around the target region"
    )
    too_tangled.loop = top
    # All the work must lie along one path of nested loops, with the stores in the innermost.
    inner = [loop for loop in trace.loops if top.axis in (*loop.outer, loop.axis) and loop.live_carries(verdict.live)]
    working = [span for span in part.spans if span.stores]
    paths = [span.loops for span in working] + [(*loop.outer, loop.axis) for loop in inner]
    deepest = max(paths, key=len, default=(*top.outer, top.axis))
    if len(working) > 1 or any(path != deepest[: len(path)] for path in paths):
        raise too_tangled
    parallel = tuple(axis for axis in deepest if axis not in verdict.serial)
    serial = tuple(axis for axis in deepest if axis in verdict.serial)
    if any(span.loops != deepest for span in working) or (part.spills and parallel != top.outer):
        raise too_tangled
    if _reads_between_levels(build, top, deepest, verdict):
        raise too_tangled

    chain = [loop for axis in serial for loop in trace.loops if loop.axis is axis]
    carries = _flatten_carries(build, chain, verdict)
    if carries is None:
        raise too_tangled
    stores = [replace(store, axes=parallel + serial) for span in working for store in span.stores]
    graph = Graph(parallel, serial, carries, (*stores, *part.spills))
    # It must use no value from between the levels, and no read from after its stores.
    own = {node for carry in carries for node in (carry.value, carry.final)}
    inner_cells = {node for loop in inner for carry in loop.carries for node in (carry.value, carry.final)}
    late = {span.epoch for span in part.spans if working and span.epoch > working[0].epoch}
    for node in walk(all_roots(graph), through_subscripts=True):
        if node in inner_cells - own or (node.op in READS and node.access.epoch in late):
            raise too_tangled
    return graph


def _reads_between_levels(build: Builder, top: TracedLoop, deepest: tuple[Axis, ...], verdict: Verdict) -> bool:
    """A graph reads anew at every point, so a read further out must not meet what the innermost loop writes."""
    inside = [each for each in verdict.footprints if top.axis in each.axes]
    return any(
        write.access.array is read.access.array and dependence.may_meet(build, write, read, top.outer)
        for write, read in itertools.product(inside, inside)
        if write.writes and read.axes != deepest
    )


def _flatten_carries(build: Builder, chain: list[TracedLoop], verdict: Verdict) -> tuple[Carry, ...] | None:
    """One carry for each value that passes straight through all the nested serial loops; None if one does not."""
    carries = chain[0].live_carries(verdict.live)
    for loop in chain[1:]:
        by_final = {carry.final: carry for carry in loop.live_carries(verdict.live)}
        if len(by_final) != len(carries):
            return None
        for number, outer in enumerate(carries):
            inner = by_final.get(outer.next)
            if inner is None or inner.initial is not outer.value:
                return None
            carries[number] = Carry(inner.value, outer.initial, inner.next, outer.final)
    in_range = build.true
    for loop in chain:
        in_range = build.apply(Op.AND, in_range, build.in_range(loop.axis))
    return tuple(replace(carry, next=build.select(in_range, carry.next, carry.value)) for carry in carries)
