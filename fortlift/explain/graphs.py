"""What a loop's tensor graphs tell a reader: where they come from, why they are parallel, and how much they compute."""

import math
from collections.abc import Container, Iterable, Mapping

from fortlift.decompose.extents import largest_extent
from fortlift.diagnostics import statements_behind
from fortlift.explain.words import listed
from fortlift.hostcode.citations import Origins
from fortlift.ops import READS
from fortlift.tensor.graph import Array, Axis, Cell, Graph, Node, Program, Store, walk
from fortlift.tensor.text import access_text


def origins(nodes: Iterable[Node], stores: Iterable[Store] = ()) -> Origins:
    """Constants and counters are shared too widely to belong to any statement."""
    own = (node.position for node in nodes if node.args or node.op in READS)
    return statements_behind(*own, *(store.position for store in stores))


def graph_origins(graph: Graph) -> Origins:
    return origins(walk(graph.roots), graph.stores)


def users_of(array: Array, graph: Graph) -> Origins:
    """The statements that read or write an array."""

    def reads_it(node: Node) -> bool:
        return node.op in READS and node.access.array is array

    nodes = [node for node in walk(graph.roots) if reads_it(node) or any(map(reads_it, node.args))]
    return origins(nodes, (store for store in graph.stores if store.access.array is array or reads_it(store.value)))


def has_fixed_size(graph: Graph, known: Container[Axis] = ()) -> bool:
    return all(axis in known or largest_extent(axis) is not None for axis in graph.axes)


def has_points(graph: Graph, extents: Mapping[Axis, int]) -> bool:
    return all(extents.get(axis, 1) for axis in graph.parallel)


def is_empty(graph: Graph) -> bool:
    return any(largest_extent(axis) == 0 for axis in graph.parallel)


def operation_count(graph: Graph, extents: Mapping[Axis, int]) -> int:
    """A loop that only copies counts one for each element."""

    def points(axes: Iterable[Axis]) -> int:
        return math.prod(extents[axis] for axis in axes)

    arithmetic = sum(points(node.axes) for node in walk(graph.roots) if node.args)
    arithmetic += sum(points(store.axes) for store in graph.stores if store.combiner)
    return max(arithmetic, sum(points(store.axes) for store in graph.stores), 1)


def proofs(program: Program) -> list[str]:
    graphs, sentences = program.graphs, []
    if len(graphs) > 1:
        sentences.append(f"it is cut into {len(graphs)} loops, which run in turn")
    if not any(graph.axes for graph in graphs):
        sentences.append("it works on single values, with no loop")
    if parallel := [axis.name for graph in graphs for axis in graph.parallel]:
        proviso = ", if the guard holds" if program.doubts else ""
        reduces = any(store.combiner for graph in graphs for store in graph.stores)
        exception = " but for its reductions" if reduces else ""
        sentences.append(f"the iterations of {listed(parallel)} are independent{exception}{proviso}")
    for graph in (graph for graph in graphs if graph.serial):
        cells = [carry.value.detail.name for carry in graph.carries if isinstance(carry.value.detail, Cell)]
        carrying = f", carrying {listed(cells)}" if cells else ""
        sentences.append(f"those of {listed(axis.name for axis in graph.serial)} run in order{carrying}")
    for rounds in program.rounds:
        over = listed(axis.name for axis in rounds.axes)
        how = "until every lane has left a loop that has no count" if rounds.unfinished else f"for each of {over}"
        sentences.append(f"the host repeats launches {how}, and the estimates are for one round")
    for store in (store for graph in graphs for store in graph.stores if store.combiner):
        assert store.combiner
        sentences.append(f"{store.access.array.name} is a reduction by {store.combiner.label}, taken in any order")
    return list(dict.fromkeys(sentences))


def guards(program: Program) -> list[str]:
    """The doubts that a run must clear. Every loop's bounds and overlaps are checked as well."""
    sentences = ["each run first checks that arrays have the shapes that it expects"] if program.assumptions else []
    for doubt in program.doubts:
        write, other = (access_text(each.access) for each in (doubt.write, doubt.other))
        clash = f"write the same {write}" if write == other else f"meet at {write} and {other}"
        sentences.append(f"each run first checks that no two iterations {clash}; if any do, it is on the CPU")
    return list(dict.fromkeys(sentences))
