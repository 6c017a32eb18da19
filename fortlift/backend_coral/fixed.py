"""Binds a model's graph to its arrays where they lie, with every size a number."""

import math
from collections.abc import Container, Mapping
from dataclasses import replace
from functools import cache
from itertools import combinations, pairwise

from fortlift.backend_coral.kernel import Identifiers, Kernel, View, guarded, needs, restate, steps, view_of
from fortlift.backend_coral.ranges import Range, range_of
from fortlift.frontend.nest import Type
from fortlift.tensor import index
from fortlift.tensor.builder import Builder
from fortlift.tensor.graph import Access, Array, ArrayBound, Axis, Graph, Index, Node, walk
from fortlift.tensor.model import constant_extent, element_size, numpy_shape
from fortlift.tensor.ops import READS, Op


def extents_of(graph: Graph) -> dict[Axis, int]:
    return {axis: constant_extent(axis) or 0 for axis in graph.axes}


def reads_of(graph: Graph) -> list[Access]:
    return [node.access for node in walk(needs(graph), through_subscripts=True) if node.op in READS]


def arrays_of(graph: Graph) -> list[Array]:
    return list(dict.fromkeys(access.array for access in (*reads_of(graph), *(s.access for s in graph.stores))))


def sizes_of(array: Array) -> tuple[int, ...]:
    return numpy_shape(array)[::-1]


def bytes_of(array: Array) -> int:
    return math.prod(sizes_of(array)) * element_size(array)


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
        pitches = _dense_pitches(sizes_of(array))
        low, high = (sum(ends[side] * pitch for ends, pitch in zip(box, pitches, strict=True)) for side in (0, 1))
        reach[array] = (-low * element_size(array), max((high + 1) * element_size(array) - bytes_of(array), 0))
    return reach


def _dense_pitches(sizes: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(math.prod(sizes[:dimension]) for dimension in range(len(sizes)))


def bind(graph: Graph, names: Mapping[Node, str], external: Container[Array]) -> tuple[Kernel, dict[str, Array]]:
    """The kernel, and the array behind each of its pointers."""
    build, identifiers, extents = Builder(), Identifiers(), extents_of(graph)
    build.names.update(names)
    views = {}
    for array in arrays_of(graph):
        name, sizes = identifiers.fresh(array.name), sizes_of(array)
        layout = (element_size(array), _dense_pitches(sizes), sizes, array in external)
        views[array] = View(name, array.type, array.rank, None, (), *layout)

    def leaf(node: Node) -> Node | None:
        if isinstance(bound := node.detail, ArrayBound):
            return build.splat(bound.upper * (sizes_of(bound.array)[bound.dimension] - 1), Type.I32)
        return build.splat(0, Type.I32) if node.op is Op.IOTA and extents[node.axis] == 1 else None

    def inside(subscript: Index, size: int) -> list[Node]:
        low, high = range_of(subscript, extents)
        value = build.from_index(subscript)
        zero, end = build.splat(0, value.type), build.splat(size, value.type)
        return [build.apply(Op.LE, zero, value)] * (low < 0) + [build.apply(Op.LT, value, end)] * (high >= size)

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
    graph = restate(build, graph, leaf, axes=(parallel, serial))
    stores = []
    for store in graph.stores:
        store = guarded(build, store, build.true)
        for subscript, size in zip(store.access.subscripts, sizes_of(store.access.array), strict=True):
            for condition in inside(subscript, size):
                store = guarded(build, store, condition)
        stores.append(store)
    graph = restate(build, replace(graph, stores=tuple(stores)), place=place)
    extents = {axis: extents[axis] for axis in graph.axes}
    return _collapsed(Kernel(graph, extents, extents, build.names)), {view.name: array for array, view in views.items()}


def _collapsed(kernel: Kernel) -> Kernel:
    """Two nested loops that walk memory as one become one, which fills longer vectors."""
    graph = kernel.graph
    for axes in (graph.parallel, graph.serial):
        for outer, inner in pairwise(axes):
            if joined := _joined(kernel, outer, inner):
                return _collapsed(joined)
    return kernel


def _joined(kernel: Kernel, outer: Axis, inner: Axis) -> Kernel | None:
    graph, build, pair = kernel.graph, kernel.builder(), {outer, inner}
    values = walk([*graph.roots, *(store.guard for store in graph.stores)])
    if any(node.op is Op.IOTA and node.axis in pair for node in values):
        return None

    @cache
    def merged_view(view: View, low: int, high: int) -> View:
        sizes = (*view.sizes[:low], math.prod(view.sizes[low : high + 1]), *view.sizes[high + 1 :])
        return replace(view, rank=len(sizes), sizes=sizes, pitches=_dense_pitches(sizes))

    def merged(access: Access) -> tuple[Access, int] | None:
        """With one dimension for all those from the first to the last that the pair moves in; and which that is."""
        view, moved = view_of(access), [d for d, each in enumerate(access.subscripts) if each.axes & pair]
        low, high = moved[0], moved[-1]
        total = Index()
        for subscript, pitch in zip(access.subscripts[low : high + 1], _dense_pitches(view.sizes[low:]), strict=False):
            total = index.add(total, index.multiply(subscript, Index(pitch)))
        moves = steps(total)
        if moves is None or moves.get(outer, 0) != moves.get(inner, 0) * kernel.typical[inner]:
            return None
        subscripts = (*access.subscripts[:low], total, *access.subscripts[high + 1 :])
        return Access(merged_view(view, low, high), subscripts), low

    if not all(merged(access) for access in kernel.accesses if access.axes & pair):
        return None

    def place(access: Access) -> Access:
        if not (access.axes & pair and (found := merged(access))):
            return access
        return build.rewrite_access(found[0], {build.iota(outer): build.splat(0, Type.I32)})

    parallel, serial = (tuple(axis for axis in axes if axis is not outer) for axes in (graph.parallel, graph.serial))
    extents = {axis: kernel.typical[axis] for axis in parallel + serial}
    extents[inner] *= kernel.typical[outer]
    return Kernel(restate(build, graph, place=place, axes=(parallel, serial)), extents, extents, build.names)
