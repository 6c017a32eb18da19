"""What the passes share: building on a finished program, and moving a graph to other axes."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace

from fortlift.ops import Op
from fortlift.tensor.addressing import all_roots
from fortlift.tensor.builder import Builder
from fortlift.tensor.graph import Access, Array, ArrayBound, Axis, Carry, Cell, Graph, Index, Node, Program, walk
from fortlift.tensor.model import Model, constant_extent
from fortlift.tensor.rewrite import rewrite


def all_nodes(program: Program) -> list[Node]:
    def roots() -> Iterator[Node]:
        for graph in program.graphs:
            yield from all_roots(graph)
            yield from (node for carry in graph.carries for node in (carry.value, carry.final))
        yield from (each.condition for each in program.assumptions)
        yield from (each.unfinished for each in program.rounds if each.unfinished)
        for footprint in program.footprints:
            yield from (footprint.guard, *footprint.access.atoms)
        arrays = {*program.arguments, *program.temporaries, *program.written}
        axes = [axis for array in arrays | {each.access.array for each in program.footprints} for axis in array.shape]
        axes += [axis for footprint in program.footprints for axis in footprint.axes]
        axes += [axis for rounds in program.rounds for axis in rounds.axes]
        yield from (node for axis in axes for node in axis.bounds)

    return walk(roots(), through_subscripts=True)


def arrays_used(program: Program) -> list[Array]:
    """All that the device or the host touches, or asks the bounds of."""
    accesses = [each.access for each in program.footprints] + [
        s.access for graph in program.graphs for s in graph.stores
    ]
    details = [node.detail for node in all_nodes(program) if isinstance(node.detail, Access | ArrayBound)]
    counters = [Access(counter) for rounds in program.rounds for counter in rounds.counters]
    return list(dict.fromkeys(each.array for each in (*accesses, *details, *counters)))


def with_pieces(program: Program, graphs: Iterable[Graph]) -> Program:
    """The program with its graphs cut up, and with the temporaries that the pieces need."""
    program = replace(program, graphs=tuple(graphs))
    stored = (store.access.array for graph in program.graphs for store in graph.stores)
    counters = (counter for rounds in program.rounds for counter in rounds.counters)
    new = (array for array in (*stored, *counters) if array not in program.arguments)
    return replace(program, temporaries=tuple(dict.fromkeys([*program.temporaries, *new])))


def builder_for(program: Program) -> Builder:
    build = Builder.continuing([*program.names, *all_nodes(program)])
    build.names.update(program.names)
    return build


def builder_on(graph: Graph, names: Mapping[Node, str] | None = None) -> Builder:
    carried = (node for carry in graph.carries for node in (carry.value, carry.final))
    build = Builder.continuing(walk([*all_roots(graph), *carried], through_subscripts=True))
    build.names.update(names or {})
    return build


def with_graphs(model: Model, build: Builder, graphs: Iterable[Graph]) -> Model:
    return replace(model, program=replace(model.program, graphs=tuple(graphs), names=build.names))


def rewrite_everywhere(model: Model, rule: Callable[[Builder, Node], Node | None]) -> Model:
    """The rule gives a node's replacement, or None to keep it.

    It sees each value that the device computes once, after its operands, which are already rewritten.
    """
    build = builder_for(model.program)

    def swept(graph: Graph) -> Graph:
        new: dict[Node, Node] = {}
        for node in walk(graph.roots):
            with build.at(node.position):
                current = build.with_operands(node, [new[arg] for arg in node.args])
                new[node] = rule(build, current) or current
        return rewrite(build, graph, {old: now for old, now in new.items() if now is not old})

    return with_graphs(model, build, [swept(graph) for graph in model.program.graphs])


def points(axes: Iterable[Axis]) -> int | None:
    """How many iterations the axes have together, if that is known."""
    extents = [constant_extent(axis) for axis in axes]
    return None if None in extents else math.prod(extent or 0 for extent in extents)


def moved(
    build: Builder, graph: Graph, values: Mapping[Axis, Index], parallel: tuple[Axis, ...], serial: tuple[Axis, ...]
) -> Graph:
    """The graph on other axes. `values` gives the iteration of each axis that it loses, in terms of the new ones."""
    new = {build.iota(axis): build.from_index(value) for axis, value in values.items()}
    for carry in graph.carries:
        assert isinstance(carry.value.detail, Cell)
        cell = Cell(carry.value.detail.name)
        new[carry.value] = build.carried(Op.CARRY, cell, carry.value.type, parallel + serial)
        new[carry.final] = build.carried(Op.FINAL, cell, carry.value.type, parallel)
    graph = rewrite(build, graph, new)
    carries = (Carry(new[carry.value], carry.initial, carry.next, new[carry.final]) for carry in graph.carries)
    stores = (replace(store, axes=parallel + serial if graph.is_in_loop(store) else parallel) for store in graph.stores)
    return Graph(parallel, serial, tuple(carries), tuple(stores))


def without_unused_carries(graph: Graph) -> Graph:
    """Serial axes go too, once nothing happens along them."""
    kept = replace(graph, carries=())
    while True:
        used = set(walk(all_roots(kept), through_subscripts=True))
        carries = tuple(carry for carry in graph.carries if carry.value in used or carry.final in used)
        if carries == kept.carries:
            needs_serial = carries or any(map(graph.is_in_loop, graph.stores))
            return kept if needs_serial else replace(kept, serial=())
        kept = replace(graph, carries=carries)
