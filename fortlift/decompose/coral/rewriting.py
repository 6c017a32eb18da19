"""The changes that turn a lifted graph into a kernel's: other leaves and accesses, and guards."""

from collections.abc import Callable
from dataclasses import replace

from fortlift.decompose.coral.kernel import name_of, needs
from fortlift.ops import READS, Op, identity
from fortlift.tensor.builder import Builder, constant_of
from fortlift.tensor.graph import Access, Axis, Carry, Cell, Graph, Node, Store, walk


def guarded(build: Builder, store: Store, condition: Node) -> Store:
    """Where the condition fails, a reduction takes in its identity, so reductions never have guards."""
    guard = build.both(store.guard, condition)
    if not store.combiner:
        return replace(store, guard=guard)
    nothing = build.splat(identity(store.combiner, store.value.type), store.value.type)
    return replace(store, value=build.select(guard, store.value, nothing), guard=build.true)


def restate(
    build: Builder,
    graph: Graph,
    leaf: Callable[[Node], Node | None] = lambda _: None,
    place: Callable[[Access], Access] = lambda access: access,
    axes: tuple[tuple[Axis, ...], tuple[Axis, ...]] | None = None,
) -> Graph:
    """A copy made with `build`, with carries of its own, and perhaps other parallel and serial axes.

    `leaf` may give a node's replacement. `place` sees each other access, with its new subscripts.
    """
    parallel, serial = axes or (graph.parallel, graph.serial)
    new: dict[Node, Node] = {}
    for carry in graph.carries:
        cell = Cell(name_of(carry))
        new[carry.value] = build.carried(Op.CARRY, cell, carry.value.type, parallel + serial)
        new[carry.final] = build.carried(Op.FINAL, cell, carry.value.type, parallel)

    def copy(node: Node) -> Node:
        if node.op in READS:
            return build.read(place(build.rewrite_access(node.access, new)))
        if node.op is Op.IOTA:
            return build.iota(node.axis)
        if (value := constant_of(node)) is not None:
            return build.splat(value, node.type)
        args = [new[arg] for arg in node.args]
        if node.op is Op.CONVERT:
            return build.convert(args[0], node.type)
        return build.apply(node.op, *args) if args else node

    for node in walk(needs(graph), through_subscripts=True):
        if node not in new:
            with build.at(node.position):
                new[node] = leaf(node) or copy(node)
        if node in build.names:
            build.names.setdefault(new[node], build.names[node])
    carries = (Carry(new[c.value], new[c.initial], new[c.next], new[c.final]) for c in graph.carries)
    stores = (
        replace(
            store,
            access=place(build.rewrite_access(store.access, new)),
            value=new[store.value],
            guard=new[store.guard],
            axes=parallel + serial if graph.is_in_loop(store) else parallel,
        )
        for store in graph.stores
    )
    return Graph(parallel, serial, tuple(carries), tuple(stores))
