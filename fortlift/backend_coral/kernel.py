"""A kernel: a graph whose arrays have become memory that the core can address.

A model's sizes are numbers. A Fortran loop's are names of parameters, and the code generator takes either.
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from fortlift.hostcode.names import Names
from fortlift.ops import READS, Op, Type
from fortlift.tensor import index
from fortlift.tensor.builder import Builder
from fortlift.tensor.graph import Access, Array, Axis, Carry, Cell, Graph, Index, Node, Store, walk

Size = int | str

# What the generated code itself declares.
_OWN_NAMES = """
    vl t tile tiles scratch in_tags out_tags request workspace external_workspace compute stream stream_tile main size_t
""".split()  # noqa: SIM905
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


def dense_pitches(sizes: Sequence[int]) -> tuple[int, ...]:
    return tuple(math.prod(sizes[:dimension]) for dimension in range(len(sizes)))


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
    """The subscript that is the axis's counter plus the offset."""
    return index.add(index.atom(build.iota(axis)), Index(offset))


def steps(subscript: Index) -> dict[Axis, int] | None:
    """How far a subscript moves along each axis, if it is all numbers and iotas."""
    if all(len(factors) == 1 and factors[0].op is Op.IOTA for factors, _ in subscript.terms):
        return {factors[0].axis: coefficient for factors, coefficient in subscript.terms}
    return None


def is_in_loop(store: Store, graph: Graph) -> bool:
    """Whether the store is inside the serial loops, and not after them."""
    return len(store.axes) > len(graph.parallel)


def name_of(carry: Carry) -> str:
    assert isinstance(carry.value.detail, Cell)
    return carry.value.detail.name


def needs_two_passes(graph: Graph) -> bool:
    """Whether a store inside the serial loops uses a value that only their end gives."""
    values = [store.value for store in graph.stores if is_in_loop(store, graph)]
    return any(node.op is Op.FINAL for node in walk(values))


def round_up(value: int, multiple: int) -> int:
    return -(-value // multiple) * multiple
