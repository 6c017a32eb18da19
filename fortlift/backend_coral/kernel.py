"""A kernel: a graph whose arrays have become memory that the core can address.

A model's sizes are numbers. A Fortran loop's are names of parameters, and the code generator takes either.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace

from fortlift.frontend.nest import Type
from fortlift.hostcode.names import Names
from fortlift.tensor import index
from fortlift.tensor.builder import Builder, constant_of
from fortlift.tensor.graph import Access, Array, Axis, Carry, Cell, Graph, Index, Node, Store, walk
from fortlift.tensor.ops import READS, Op, identity

Size = int | str

_OWN_NAMES = (
    "vl",
    "t",
    "tile",
    "tiles",
    "scratch",
    "request",
    "workspace",
    "compute",
    "stream",
    "main",
    "size_t",
    "uint32_t",
    "int8_t",
)
_LIBRARY_NAMES = re.compile(r"fl_|v(float|u?int|bool)\d|u?int\d+_t|mem(cpy|set|move)", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class View(Array):
    """Elements behind a pointer. Subscripts start at 0."""

    element_bytes: int = 4
    pitches: tuple[Size, ...] = ()  # in elements
    sizes: tuple[int, ...] = ()  # empty unless they are known and the elements lie densely
    external: bool = False


@dataclass(frozen=True)
class Parameter(Array):
    """A scalar that is passed by value. Two of one name are the same."""


@dataclass(frozen=True)
class Kernel:
    """Its stores may happen as the loops go, and it computes its own subscripts and guards."""

    graph: Graph
    extents: Mapping[Axis, Size]
    typical: Mapping[Axis, int]  # what choices are made for
    names: Mapping[Node, str]

    @property
    def nodes(self) -> list[Node]:
        return walk(needs(self.graph), through_subscripts=True)

    @property
    def reads(self) -> list[Access]:
        return [node.access for node in self.nodes if node.op in READS]

    @property
    def accesses(self) -> list[Access]:
        return self.reads + [store.access for store in self.graph.stores]

    def builder(self) -> Builder:
        build = Builder()
        build.names.update(self.names)
        return build


class Identifiers(Names):
    """C names that are clear of the library's, and of those that a kernel has."""

    def __init__(self, kernel: Kernel | None = None, taken: Iterable[str] = ()) -> None:
        super().__init__([*_OWN_NAMES, *taken, *(signature(kernel) if kernel else ())])

    def fresh(self, wanted: str) -> str:
        return super().fresh(f"my_{wanted}" if _LIBRARY_NAMES.match(wanted) else wanted)


def needs(graph: Graph) -> list[Node]:
    """Every value that the core computes."""
    return [*graph.roots, *(node for store in graph.stores for node in (store.guard, *store.access.atoms))]


def view_of(access: Access) -> View:
    assert isinstance(access.array, View)
    return access.array


def signature(kernel: Kernel) -> dict[str, Array]:
    """What a caller passes, by name: pointers, and then scalars."""
    arrays = [access.array for access in kernel.accesses]
    views = [array for array in arrays if isinstance(array, View)]
    sizes = [*kernel.extents.values(), *(pitch for view in views for pitch in view.pitches)]
    counts = [Parameter(size, Type.I32, 0) for size in sizes if isinstance(size, str)]
    return {array.name: array for array in (*views, *counts, *arrays)}


def parameter(build: Builder, size: Size, type: Type = Type.I32) -> Node:
    return build.splat(size, type) if isinstance(size, int) else build.read(Access(Parameter(size, type, 0)))


def along(build: Builder, axis: Axis, offset: int = 0) -> Index:
    return index.add(index.atom(build.iota(axis)), Index(offset))


def steps(subscript: Index) -> dict[Axis, int] | None:
    """How far a subscript moves along each axis, if it is all numbers and iotas."""
    if all(len(factors) == 1 and factors[0].op is Op.IOTA for factors, _ in subscript.terms):
        return {factors[0].axis: coefficient for factors, coefficient in subscript.terms}
    return None


def is_in_loop(store: Store, graph: Graph) -> bool:
    return len(store.axes) > len(graph.parallel)


def needs_two_passes(graph: Graph) -> bool:
    """Whether a store inside the serial loops uses a value that only their end gives."""
    values = [store.value for store in graph.stores if is_in_loop(store, graph)]
    return any(node.op is Op.FINAL for node in walk(values))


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
        assert isinstance(carry.value.detail, Cell)
        cell = Cell(carry.value.detail.name)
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
        return (
            build.convert(args[0], node.type)
            if node.op is Op.CONVERT
            else build.apply(node.op, *args)
            if args
            else node
        )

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
            axes=parallel + serial * is_in_loop(store, graph),
        )
        for store in graph.stores
    )
    return Graph(parallel, serial, tuple(carries), tuple(stores))


def resumable(build: Builder, graph: Graph, states: Iterable[Access], first: Node, last: Node) -> Graph:
    """The graph for one stretch of its serial axes. Between stretches, each carry waits in its state."""
    stores = [store if is_in_loop(store, graph) else guarded(build, store, last) for store in graph.stores]
    carries = []
    for carry, state in zip(graph.carries, states, strict=True):
        carries.append(replace(carry, initial=build.select(first, carry.initial, build.read(state))))
        stores.append(Store(state, carry.final, build.negation(last), graph.parallel, graph.stores[0].position))
    return replace(graph, carries=tuple(carries), stores=tuple(stores))


def round_up(value: int, multiple: int) -> int:
    return -(-value // multiple) * multiple
