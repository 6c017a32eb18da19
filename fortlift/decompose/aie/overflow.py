"""Plans a graph whose code overfills even a pipeline of all the cores: in passes, and in rounds."""

from dataclasses import replace

from fortlift.decompose.aie.cuts import Operations, TooLongForACore, TooLongForTheArray
from fortlift.decompose.aie.distribution import distribute
from fortlift.decompose.aie.plan import Choices, Costs
from fortlift.decompose.aie.search import Decomposition
from fortlift.tensor.builder import Builder
from fortlift.tensor.graph import Graph, Node, walk
from fortlift.tensor.passes.editing import builder_on
from fortlift.tensor.rounds import in_rounds, spill

Planned = list[tuple[Graph, Decomposition]]


def plan_whole(graph: Graph, choices: Choices, costs: Costs, as_lifted: bool) -> Planned:
    """The graphs to run in turn, with their plans. A user who chooses the cores gets the refusal instead."""
    try:
        return _with_rounds(graph, choices, costs, as_lifted)
    except TooLongForTheArray:
        if choices.strategy != "auto" or choices.cores or not as_lifted or _needs_points_out_of_range(graph):
            raise
    *early, last = in_passes(graph, Operations(graph, costs, choices, leaves_room=False).passes())
    planned = [part for each in early for part in distribute(each, choices, costs)]
    return planned + _with_rounds(last, choices, costs, as_lifted)


def _with_rounds(graph: Graph, choices: Choices, costs: Costs, as_lifted: bool) -> Planned:
    """What a serial loop carries goes round within one core. If that cannot hold the code, the host runs the loop."""
    try:
        return distribute(graph, choices, costs)
    except TooLongForACore:
        if not (as_lifted and (pieces := in_rounds(graph))):
            raise
    return [part for piece in pieces for part in plan_whole(piece, choices, costs, as_lifted)]


def in_passes(graph: Graph, groups: list[list[Node]]) -> list[Graph]:
    """A graph for each group of operations, which leaves its results in temporaries; and one that does the rest.

    Only the last stores to the graph's own arrays, so each reads them as they were.
    """
    build, position = builder_on(graph), graph.stores[0].position
    waiting = dict.fromkeys(node for node in walk(graph.roots) if node.args)
    stored: dict[Node, Node] = {}
    graphs = []
    for group in groups:
        for node in group:
            del waiting[node]
        needed = {*graph.roots, *(arg for node in waiting for arg in node.args)}
        results = [node for node in group if node in needed]
        stores = {node: spill(build, node, graph.axes, node.op.label, position) for node in results}
        graphs.append(_reading(build, Graph(graph.axes, (), (), tuple(stores.values()), rounds=graph.rounds), stored))
        stored |= {node: build.read(store.access) for node, store in stores.items()}
    return [*graphs, _reading(build, graph, stored)]


def _reading(build: Builder, graph: Graph, stored: dict[Node, Node]) -> Graph:
    """The graph, reading those values in place of computing them. The host still works out where it stores."""
    new = build.substitute(graph.roots, stored)
    carries = (replace(carry, initial=new[carry.initial], next=new[carry.next]) for carry in graph.carries)
    stores = (replace(store, value=new[store.value]) for store in graph.stores)
    return replace(graph, carries=tuple(carries), stores=tuple(stores))


def _needs_points_out_of_range(graph: Graph) -> bool:
    """A pass may skip the points that a ragged loop lacks. A carry or a reduction would take in what it left there."""
    reduces = any(store.combiner for store in graph.stores)
    return any(axis.varies_along for axis in (graph.axes if reduces else graph.serial))
