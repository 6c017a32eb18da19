"""Binds a model's graph to its arrays where they lie, with every size a number."""

import math
from collections.abc import Container, Mapping
from dataclasses import replace
from itertools import combinations

from fortlift.decompose.coral.collapsing import collapsed
from fortlift.decompose.coral.kernel import (
    ArrayView,
    Identifiers,
    Kernel,
    dense_pitches,
    guarded,
    needs,
    steps,
)
from fortlift.decompose.coral.ranges import Range, range_of
from fortlift.ops import READS, Op, Type
from fortlift.tensor import index
from fortlift.tensor.graph import Access, Array, ArrayBound, Axis, Graph, Index, Node, walk
from fortlift.tensor.model import constant_extent, numpy_shape
from fortlift.tensor.passes.editing import builder_on, moved
from fortlift.tensor.rewrite import rewrite


def extents_of(graph: Graph) -> dict[Axis, int]:
    return {axis: constant_extent(axis) or 0 for axis in graph.axes}


def reads_of(graph: Graph) -> list[Access]:
    return [node.access for node in walk(needs(graph), through_subscripts=True) if node.op in READS]


def arrays_of(graph: Graph) -> list[Array]:
    return list(dict.fromkeys(access.array for access in (*reads_of(graph), *(s.access for s in graph.stores))))


def sizes_of(array: Array) -> tuple[int, ...]:
    return numpy_shape(array)[::-1]


def bytes_of(array: Array) -> int:
    return math.prod(sizes_of(array)) * array.element_bytes


def can_store_as_it_goes(graph: Graph) -> bool:
    """Whether no iteration can see, or be overtaken by, another's store."""
    extents = extents_of(graph)

    def apart(first: Access, second: Access) -> bool:
        pairs = zip(first.subscripts, second.subscripts, strict=False)
        ranges = ((range_of(a, extents), range_of(b, extents)) for a, b in pairs)
        return first.array is not second.array or any(a[1] < b[0] or b[1] < a[0] for a, b in ranges)

    def is_own_element(read: Access, written: Access, axes: tuple[Axis, ...]) -> bool:
        return read == written and index.is_slice(read) and all(a in read.axes or extents[a] == 1 for a in axes)

    return all(apart(first.access, second.access) for first, second in combinations(graph.stores, 2)) and all(
        apart(read, store.access) or (not store.combiner and is_own_element(read, store.access, store.axes))
        for read in reads_of(graph)
        for store in graph.stores
    )


def overreach(graph: Graph) -> dict[Array, Range]:
    """How many bytes before and after each array the graph may read, as padding does where it drops the value."""
    extents = extents_of(graph)
    boxes: dict[Array, list[Range]] = {}
    for read in reads_of(graph) if all(extents.values()) else ():
        box = boxes.setdefault(read.array, [(0, size - 1) for size in sizes_of(read.array)])
        for dimension, subscript in enumerate(read.subscripts):
            if steps(subscript) is not None:
                low, high = range_of(subscript, extents)
                box[dimension] = (min(low, box[dimension][0]), max(high, box[dimension][1]))
    reach = {}
    for array, box in boxes.items():
        pitches = dense_pitches(sizes_of(array))
        low, high = (sum(ends[side] * pitch for ends, pitch in zip(box, pitches, strict=True)) for side in (0, 1))
        reach[array] = (-low * array.element_bytes, max((high + 1) * array.element_bytes - bytes_of(array), 0))
    return reach


def bind(graph: Graph, names: Mapping[Node, str], external: Container[Array]) -> tuple[Kernel, dict[str, Array]]:
    """The kernel, and the array behind each of its pointers."""
    build, identifiers, extents = builder_on(graph, names), Identifiers(), extents_of(graph)
    views = {}
    for array in arrays_of(graph):
        name, sizes = identifiers.fresh(array.name), sizes_of(array)
        views[array] = ArrayView(
            name,
            array.type,
            array.rank,
            element_bytes=array.element_bytes,
            pitches=dense_pitches(sizes),
            sizes=sizes,
            external=array in external,
        )

    def inside(subscript: Index, size: int) -> list[Node]:
        """The conditions that keep a subscript in bounds, but for those that always hold."""
        low, high = range_of(subscript, extents)
        value = build.from_index(subscript)
        zero, end = build.splat(0, value.type), build.splat(size, value.type)
        conditions = ((build.apply(Op.LE, zero, value), low < 0), (build.apply(Op.LT, value, end), high >= size))
        return [condition for condition, may_fail in conditions if may_fail]

    def clamped(subscript: Index, size: int) -> Index:
        """A subscript that walks evenly is left to the margins around the arrays. Any other must stay inside."""
        low, high = range_of(subscript, extents)
        if steps(subscript) is not None or 0 <= low <= high < size:
            return subscript
        value = build.from_index(subscript)
        value = build.apply(Op.MAX, value, build.splat(0, value.type))
        return index.atom(build.convert(build.apply(Op.MIN, value, build.splat(size - 1, value.type)), Type.I32))

    def place(access: Access) -> Access:
        return Access(views[access.array], tuple(map(clamped, access.subscripts, sizes_of(access.array))))

    parallel = tuple(axis for axis in graph.parallel if extents[axis] != 1)
    serial = tuple(axis for axis in graph.serial if extents[axis] != 1) or graph.serial[:1]
    bounds = {
        node: build.splat(sizes_of(bound.array)[bound.dimension] - 1 if bound.upper else 0, node.type)
        for node in walk(needs(graph), through_subscripts=True)
        if isinstance(bound := node.detail, ArrayBound)
    }
    single = {axis: Index() for axis in graph.axes if extents[axis] == 1}
    graph = moved(build, rewrite(build, graph, bounds), single, parallel, serial)
    stores = []
    for store in graph.stores:
        store = guarded(build, store, build.true)
        for subscript, size in zip(store.access.subscripts, sizes_of(store.access.array), strict=True):
            for condition in inside(subscript, size):
                store = guarded(build, store, condition)
        stores.append(store)
    graph = rewrite(build, replace(graph, stores=tuple(stores)), {}, place)
    extents = {axis: extents[axis] for axis in graph.axes}
    return collapsed(Kernel(graph, extents, extents, build.names)), {view.name: array for array, view in views.items()}
