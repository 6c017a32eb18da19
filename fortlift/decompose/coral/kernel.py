"""A kernel: a graph whose arrays have become memory that the core can address.

A model's sizes are numbers. A Fortran loop's are names of parameters, and all later steps take either.
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from fortlift.hostcode.names import CppNames
from fortlift.ops import READS, Op, Type, identity
from fortlift.tensor import index
from fortlift.tensor.builder import Builder
from fortlift.tensor.graph import Access, Array, Axis, Carry, Cell, Graph, Index, Node, Store, walk

Size = int | str

FIRST, LAST = "first", "last"  # the parameters that say whether a launch has that stretch of the serial axes

# What the generated code itself declares.
_OWN_NAMES = "vl scratch request workspace external_workspace compute stream stream_tile main size_t".split()  # noqa: SIM905
_LIBRARY_NAMES = re.compile(r"fl_|v(float|u?int|bool)\d|u?int\d+_t|mem(cpy|set|move)", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class ArrayView(Array):
    """Elements behind a pointer. Subscripts start at 0."""

    element_bytes: int = 4
    pitches: tuple[Size, ...] = ()  # in elements
    sizes: tuple[int, ...] = ()  # empty unless they are known and the elements lie densely
    external: bool = False


@dataclass(frozen=True)
class ByValue(Array):
    """A scalar that is passed by value. Two of one name are the same."""


@dataclass(frozen=True)
class Kernel:
    """Its stores may happen as the loops go, and it computes its own subscripts and guards."""

    graph: Graph
    extents: Mapping[Axis, Size]
    typical: Mapping[Axis, int]  # what choices are made for
    names: Mapping[Node, str]
    states: tuple[Access, ...] = ()  # where each carried value waits, if launches divide the serial axes

    @property
    def nodes(self) -> list[Node]:
        return walk(needs(self.graph), through_subscripts=True)

    @property
    def reads(self) -> list[Access]:
        return [node.access for node in self.nodes if node.op in READS]

    @property
    def accesses(self) -> list[Access]:
        return self.reads + [store.access for store in self.graph.stores]

    @property
    def parameters(self) -> dict[str, Array]:
        """What a caller has to pass, by name: pointers, and then scalars."""
        arrays = [access.array for access in (*self.accesses, *self.states)]
        views = [array for array in arrays if isinstance(array, ArrayView)]
        sizes = [*self.extents.values(), *(pitch for view in views for pitch in view.pitches)]
        counts = [ByValue(size, Type.I32, 0) for size in sizes if isinstance(size, str)]
        flags = [ByValue(name, Type.BOOL, 0) for name in (FIRST, LAST) if self.states]
        return {array.name: array for array in (*views, *counts, *flags, *arrays)}


class Identifiers(CppNames):
    """C names that are clear of the library's."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        super().__init__([*_OWN_NAMES, *taken])

    def fresh(self, wanted: str) -> str:
        return super().fresh(f"my_{wanted}" if _LIBRARY_NAMES.match(wanted) else wanted)


def guarded(build: Builder, store: Store, condition: Node) -> Store:
    """Where the condition fails, a reduction takes in its identity, so reductions never have guards."""
    guard = build.both(store.guard, condition)
    if not store.combiner:
        return replace(store, guard=guard)
    nothing = build.splat(identity(store.combiner, store.value.type), store.value.type)
    return replace(store, value=build.select(guard, store.value, nothing), guard=build.true)


def needs(graph: Graph) -> list[Node]:
    """Every value that the core computes."""
    return [*graph.roots, *(node for store in graph.stores for node in (store.guard, *store.access.atoms))]


def view_of(access: Access | None) -> ArrayView:
    assert access
    assert isinstance(access.array, ArrayView)
    return access.array


def dense_pitches(sizes: Sequence[int]) -> tuple[int, ...]:
    return tuple(math.prod(sizes[:dimension]) for dimension in range(len(sizes)))


def parameter(build: Builder, name: str, type: Type = Type.I32) -> Node:
    return build.read(Access(ByValue(name, type, 0)))


def along(build: Builder, axis: Axis, offset: int = 0) -> Index:
    """The subscript that is the axis's counter plus the offset."""
    return index.add(index.atom(build.iota(axis)), Index(offset))


def steps(subscript: Index) -> dict[Axis, int] | None:
    """How far a subscript moves along each axis, if it is all numbers and iotas."""
    if all(len(factors) == 1 and factors[0].op is Op.IOTA for factors, _ in subscript.terms):
        return {factors[0].axis: coefficient for factors, coefficient in subscript.terms}
    return None


def name_of(carry: Carry) -> str:
    assert isinstance(carry.value.detail, Cell)
    return carry.value.detail.name


def needs_two_passes(graph: Graph) -> bool:
    """Whether a store inside the serial loops uses a value that only their end gives."""
    values = [store.value for store in graph.stores if graph.is_in_loop(store)]
    return any(node.op is Op.FINAL for node in walk(values))
