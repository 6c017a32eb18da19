"""Has the host run a serial loop that holds several nests, as a sweep does that updates whole levels in turn."""

from collections.abc import Sequence
from dataclasses import replace

from fortlift.diagnostics import Position
from fortlift.lifting.classify import Verdict
from fortlift.lifting.distribute import Tangled, distribute
from fortlift.lifting.trace import Trace, TracedLoop
from fortlift.ops import Type
from fortlift.tensor.builder import Builder
from fortlift.tensor.graph import Access, Array, Cell, Graph, Node, Rounds
from fortlift.tensor.passes.editing import moved
from fortlift.tensor.rewrite import rewrite
from fortlift.tensor.rounds import spill


def graphs_of(build: Builder, trace: Trace, verdict: Verdict, position: Position) -> list[Graph]:
    """The graphs in such a loop have its rounds. They keep its axis among the parallel ones until `by_counter`."""
    try:
        return distribute(build, trace, verdict, position)
    except Tangled as refusal:
        if not _suits_rounds(loop := refusal.loop, trace, verdict):
            raise
    trace, states = _with_states(build, trace, loop, verdict)
    rounds = Rounds((loop.axis,), (Array(f"{loop.axis.name}_round", Type.I32, 0),))
    graphs = graphs_of(build, trace, replace(verdict, serial=verdict.serial - {loop.axis}), position)
    graphs = [rewrite(build, graph, states) for graph in graphs]
    return [replace(graph, rounds=rounds) if loop.axis in graph.parallel else graph for graph in graphs]


def by_counter(build: Builder, graphs: Sequence[Graph]) -> list[Graph]:
    """Each graph of such a loop does one iteration of it, which the host's counter gives."""

    def one_level(graph: Graph, rounds: Rounds) -> Graph:
        (axis,), (counter,) = rounds.axes, rounds.counters
        graph = rewrite(build, graph, {build.iota(axis): build.read(Access(counter))})
        return moved(build, graph, {}, tuple(each for each in graph.parallel if each is not axis), graph.serial)

    return [replace(one_level(g, g.rounds), rounds=g.rounds) if g.rounds and g.rounds.counters else g for g in graphs]


def _suits_rounds(loop: TracedLoop, trace: Trace, verdict: Verdict) -> bool:
    """A launch for each iteration is worth it only if that stores in a parallel loop. Rounds cannot nest."""
    inner = [each for each in trace.loops if loop.axis in each.outer]
    if trace.turned or loop.left or any(each.left or loop.axis in each.axis.varies_along for each in inner):
        return False
    depth = len(loop.outer) + 1
    spans = [span for span in trace.spans if span.stores and loop.axis in span.loops]
    is_outermost = not trace.hosted.intersection(loop.outer)
    return is_outermost and any(not verdict.serial.issuperset(span.loops[depth:]) for span in spans)


def _with_states(build: Builder, trace: Trace, loop: TracedLoop, verdict: Verdict) -> tuple[Trace, dict[Node, Node]]:
    """What the loop carries is stored before it, and at the end of each iteration. Gives the reads of that, too."""
    spans = [replace(span, stores=list(span.stores)) for span in trace.spans]
    inside = [place for place, span in enumerate(spans) if loop.axis in span.loops]
    states = {}
    for carry in loop.live_carries(verdict.live):
        assert isinstance(carry.value.detail, Cell)
        first = spill(build, carry.initial, loop.outer, carry.value.detail.name, loop.position)
        following = build.select(build.in_range(loop.axis), carry.next, carry.value)
        spans[inside[0] - 1].stores.append(first)
        spans[inside[-1]].stores.append(replace(first, value=following, axes=(*loop.outer, loop.axis)))
        states[carry.value] = states[carry.final] = build.read(first.access)
    return replace(trace, spans=tuple(spans), hosted=trace.hosted | {loop.axis}), states
