"""A window is what one tile needs of an array. Reads that lie close together share one, and become local loads.

It has a dimension for each axis where a mover gathers it `by_iteration`, and the array's own dimensions where it is
copied `by_subscript`, as it lies.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from fortlift.ops import Op, Type
from fortlift.tensor import index
from fortlift.tensor.graph import Access, Axis, Node, Store


@dataclass(frozen=True)
class Move:
    """Each iteration of the axis goes this many elements along a span."""

    axis: Axis
    step: int = 1


class Depth(NamedTuple):
    """Sorts the axes of an access by how far apart their neighbours lie in memory."""

    dimension: int
    is_strided: bool


ADJACENT = Depth(0, is_strided=False)


@dataclass(frozen=True)
class Span:
    """One dimension of a window. It holds what a tile's iterations reach from `first` on, and `halo` more."""

    moves: tuple[Move, ...]
    first: int = 0
    halo: int = 0
    mirrored: bool = False  # last element first, for a mover that cannot walk backwards
    size: int = 0  # in a buffer, once the tile is chosen; it may exceed the reach
    depth: Depth | None = None  # if a planner has looked, and the access moves along the span

    @property
    def axis(self) -> Axis:
        """In a window by iteration, each span moves along just one axis."""
        (move,) = self.moves
        return move.axis

    def reach(self, tile: Mapping[Axis, int]) -> int:
        return sum(move.step * (tile[move.axis] - 1) for move in self.moves) + self.halo + 1


@dataclass(frozen=True)
class Content:
    """A value that a window holds. Along each span, a tile's first iteration has it at `offset - span.first`."""

    node: Node
    offsets: tuple[int, ...]


@dataclass(frozen=True)
class Window:
    """With an access it is read from memory, with a store written there, and with neither it stays on the device."""

    name: str
    type: Type
    element_bytes: int  # in the window; a kernel widens what is narrower than its type
    spans: tuple[Span, ...]  # outermost first
    contents: tuple[Content, ...]
    access: Access | None = None  # of its first value
    store: Store | None = None
    is_direct: bool = False  # DMA is likely to reach it where it lies; the host decides for each launch
    transposed: bool = False  # the lanes are the second span from the inside, and the core turns them to the first

    @property
    def in_memory(self) -> Access | None:
        return self.store.access if self.store else self.access

    @property
    def axes(self) -> frozenset[Axis]:
        return frozenset(move.axis for span in self.spans for move in span.moves)

    @cached_property
    def bytes(self) -> int:
        return self.element_bytes * math.prod(span.size for span in self.spans)

    def sized(self, tile: Mapping[Axis, int]) -> Window:
        spans = tuple(Span(s.moves, s.first, s.halo, s.mirrored, s.reach(tile), s.depth) for s in self.spans)
        fixed = self.contents, self.access, self.store, self.is_direct
        return Window(self.name, self.type, self.element_bytes, spans, *fixed)


def stride_along(access: Access, axis: Axis) -> int | None:
    """The step in the outermost subscript that moves with the axis, if that is a constant."""
    for subscript in reversed(access.subscripts):
        if axis in subscript.axes:
            form = index.split(subscript)
            return form[1][axis].constant if form and not form[1][axis].terms else None
    return None


def dimension_of(access: Access, axis: Axis) -> Depth:
    dimension = max(number for number, subscript in enumerate(access.subscripts) if axis in subscript.axes)
    return Depth(dimension, stride_along(access, axis) not in (1, -1))


def in_memory_order(access: Access, axes: Iterable[Axis], lane: Axis | None) -> list[Axis]:
    """The outermost axis comes first, and the lanes last wherever they lie."""

    def depth(axis: Axis) -> tuple[bool, Depth]:
        return axis is not lane, dimension_of(access, axis) if axis in access.axes else ADJACENT

    return sorted(axes, key=depth, reverse=True)


def holding(node: Node, name: str, axes: Iterable[Axis], store: Store | None = None) -> Window:
    """Has a computed value for each iteration of the axes, which are given outermost first."""
    spans = tuple(Span((Move(axis),)) for axis in axes)
    return Window(name, node.type, node.type.bytes, spans, (Content(node, (0,) * len(spans)),), store=store)


def by_iteration(reads: Iterable[Node], widest: Mapping[Axis, int], lane: Axis | None) -> list[Window]:
    """Tiles extend along the axes of `widest`, which gives the largest halo that is less data than another window."""
    groups: dict[Hashable, list[dict[Node, dict[Axis, int]]]] = defaultdict(list)
    for read in reads:
        likeness, place = _likeness_and_place(read, widest)
        near = (group for group in groups[likeness] if all(_is_near(place, each, widest) for each in group.values()))
        if group := next(near, None):
            group[read] = place
        else:
            groups[likeness].append({read: place})
    return [_gathered(group, list(widest), lane) for alike in groups.values() for group in alike]


def _likeness_and_place(read: Node, tiled: Iterable[Axis]) -> tuple[Hashable, dict[Axis, int]]:
    """The first is equal for reads that are whole iterations apart. The second says how many."""
    if read.op is Op.GATHER:
        return read, {}
    subscripts, place = [], {}
    for subscript in read.access.subscripts:
        axis, remainder = next(iter(subscript.axes.intersection(tiled)), None), subscript.constant
        if axis and (stride := stride_along(read.access, axis)):
            place[axis], remainder = divmod(subscript.constant, stride)
        subscripts.append(replace(subscript, constant=remainder))
    return (read.access.array, tuple(subscripts)), place


def _is_near(place: Mapping[Axis, int], other: Mapping[Axis, int], widest: Mapping[Axis, int]) -> bool:
    return all(abs(at - other[axis]) <= widest[axis] for axis, at in place.items())


def _gathered(places: Mapping[Node, Mapping[Axis, int]], tiled: Sequence[Axis], lane: Axis | None) -> Window:
    first, origin = next(iter(places.items()))
    axes = in_memory_order(first.access, (axis for axis in tiled if axis in first.axes), lane)
    contents = [
        Content(read, tuple(place.get(axis, 0) - origin.get(axis, 0) for axis in axes))
        for read, place in places.items()
    ]
    return _around(contents, [(Move(axis),) for axis in axes], first.access, first.type.bytes)


def is_box(access: Access) -> bool:
    """Whether it varies, and each subscript goes forwards by constant steps."""
    terms = [term for subscript in access.subscripts for term in subscript.terms]
    return bool(terms) and all([each.op for each in factors] == [Op.IOTA] and step > 0 for factors, step in terms)


def by_subscript(reads: Iterable[Node]) -> list[Window]:
    """Each read `is_box`. Those that differ only by constants share a window."""
    groups: dict[Hashable, list[Node]] = defaultdict(list)
    for read in reads:
        groups[read.access.array, tuple(subscript.terms for subscript in read.access.subscripts)].append(read)
    return [_box({read: read.access for read in group}) for group in groups.values()]


def written_box(store: Store) -> Window:
    return replace(_box({store.value: store.access}), access=None, store=store)


def _box(accesses: Mapping[Node, Access]) -> Window:
    first = next(iter(accesses.values()))
    moves = [tuple(Move(iota.axis, step) for (iota,), step in each.terms) for each in reversed(first.subscripts)]
    contents = [
        Content(node, tuple(each.constant for each in reversed(access.subscripts))) for node, access in accesses.items()
    ]
    return _around(contents, moves, first, first.array.element_bytes)


def _around(contents: Sequence[Content], moves: Sequence[tuple[Move, ...]], access: Access, size: int) -> Window:
    """The smallest window with these contents."""
    offsets = zip(*(content.offsets for content in contents), strict=True)
    spans = tuple(Span(each, min(at), max(at) - min(at)) for each, at in zip(moves, offsets, strict=True))
    return Window(access.array.name, access.array.type, size, spans, tuple(contents), access)
