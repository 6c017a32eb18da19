"""Chooses the axes that tiles extend along, so that vectors and DMA both run along memory."""

from collections import Counter
from dataclasses import replace
from functools import partial, reduce

from fortlift.decompose.aie.plan import MOST_AXES, Tiling
from fortlift.diagnostics import KeepOnCpu
from fortlift.ops import READS, Type
from fortlift.tensor import index
from fortlift.tensor.addressing import all_roots
from fortlift.tensor.builder import Builder, constant_of
from fortlift.tensor.graph import Access, Axis, Graph, Node, walk

SHORT = 8  # iterations: too few to fill a vector


def known_extent(axis: Axis) -> int | None:
    match [constant_of(node) for node in (axis.start, axis.stop, axis.step)]:
        case [int(start), int(stop), int(step)] if step:
            return max(0, (stop - start + step) // step)
    return None


def stride_along(access: Access, axis: Axis) -> int | None:
    """The step in the outermost subscript that moves with the axis, if that is a constant."""
    for subscript in reversed(access.subscripts):
        if axis in subscript.axes:
            form = index.split(subscript)
            return form[1][axis].constant if form and not form[1][axis].terms else None
    return None


def dimension_of(access: Access, axis: Axis) -> tuple[int, bool]:
    """Sorts the axes of an access by how far apart their neighbours lie in memory."""
    dimension = max(number for number, subscript in enumerate(access.subscripts) if axis in subscript.axes)
    return dimension, stride_along(access, axis) not in (1, -1)


def choose_tiling(graph: Graph) -> tuple[Graph, Tiling]:
    """The graph gains an axis of one iteration if it has none for the lanes."""
    if len(graph.axes) >= MOST_AXES:
        raise KeepOnCpu(
            f"it nests more than {MOST_AXES - 1} loops; "
            "merge neighbouring ones into one loop that takes their iterations in the same order"
        )
    # A tile gives one partial result for each reduction, so it cannot extend along an axis that picks the element.
    kept = {axis for store in graph.stores if store.combiner for axis in store.access.axes}
    votes = _votes(graph)

    def merit(axis: Axis) -> tuple[bool, int]:
        return (known_extent(axis) or SHORT) >= SHORT, votes[axis]

    free = sorted((axis for axis in reversed(graph.parallel) if axis not in kept), key=merit, reverse=True)
    if not free:
        one = Builder().splat(1, Type.I32)
        free = [Axis("once", one, one, one)]
        parallel = (*graph.parallel, *free)
        stores = (replace(store, axes=parallel + store.axes[len(graph.parallel) :]) for store in graph.stores)
        graph = replace(graph, parallel=parallel, stores=tuple(stores))
    chunk = graph.serial[-1] if graph.serial and graph.serial[-1] not in kept else None
    return replace(graph, live=_live(graph)), Tiling(free[0], free[1] if len(free) > 1 else None, chunk)


def _votes(graph: Graph) -> Counter[Axis]:
    """Each access votes for the axis along its memory, and a tenth as much for the next. Stores count for more."""
    votes: Counter[Axis] = Counter()
    reads = [(node.access, 2) for node in walk(graph.roots) if node.op in READS]
    for access, weight in reads + [(store.access, 3) for store in graph.stores]:
        ranked = sorted((axis for axis in graph.axes if axis in access.axes), key=partial(dimension_of, access))
        votes.update(dict(zip(ranked, (10 * weight, weight), strict=False)))
    return votes


def _live(graph: Graph) -> Node | None:
    """In a nest that is not a box, whether the loops have the iteration."""
    varying = [axis for axis in graph.axes if axis.varies_along]
    # Lanes that share a carried value must all keep it up to date, even while they are out of range.
    if not varying or any(axis.varies_along.intersection(graph.serial) for axis in graph.parallel):
        return None
    build = Builder(1 + max(node.number for node in all_roots(graph)))
    return reduce(build.both, map(build.in_range, varying))
