"""Chooses the axes that tiles extend along, so that vectors and DMA both run along memory."""

from collections import Counter
from dataclasses import replace
from functools import partial, reduce

from fortlift.decompose.aie.plan import TileAxes
from fortlift.decompose.tiles import SHORT
from fortlift.decompose.windows import dimension_of
from fortlift.devices import AieDevice
from fortlift.diagnostics import KeepOnCpu
from fortlift.ops import READS, Type
from fortlift.tensor.addressing import all_roots
from fortlift.tensor.builder import Builder
from fortlift.tensor.graph import Axis, Graph, Node, walk
from fortlift.tensor.model import constant_extent


def lanes_for(graph: Graph, device: AieDevice) -> int:
    """The narrowest values fill a register. No lane is wider than a word, so wider values take several registers."""
    return device.lanes_of(min([device.word_bytes, *(node.type.bytes for node in walk(graph.roots))]))


def choose_axes(graph: Graph, device: AieDevice) -> tuple[Graph, TileAxes]:
    """The graph gains an axis of one iteration if it has none for the lanes."""
    if len(graph.axes) >= device.most_axes:
        raise KeepOnCpu(
            f"it nests more than {device.most_axes - 1} loops; "
            "merge neighbouring ones into one loop that takes their iterations in the same order"
        )
    # A tile gives one partial result for each reduction, so it cannot extend along an axis that picks the element.
    kept = {axis for store in graph.stores if store.combiner for axis in store.access.axes}
    votes = _votes(graph)

    def merit(axis: Axis) -> tuple[bool, int]:
        return (constant_extent(axis) or SHORT) >= SHORT, votes[axis]

    free = sorted((axis for axis in reversed(graph.parallel) if axis not in kept), key=merit, reverse=True)
    if not free:
        one = Builder().splat(1, Type.I32)
        free = [Axis("once", one, one, one)]
        parallel = (*graph.parallel, *free)
        stores = (replace(store, axes=parallel + store.axes[len(graph.parallel) :]) for store in graph.stores)
        graph = replace(graph, parallel=parallel, stores=tuple(stores))
    chunk = graph.serial[-1] if graph.serial and graph.serial[-1] not in kept else None
    return replace(graph, live=_live(graph)), TileAxes(free[0], free[1] if len(free) > 1 else None, chunk)


def _votes(graph: Graph) -> Counter[Axis]:
    """Each access votes for the axis along its memory, and a tenth as much for the next. Stores count for more."""
    votes: Counter[Axis] = Counter()
    reads = [(node.access, 2) for node in walk(graph.roots) if node.op in READS]
    for access, weight in reads + [(store.access, 3) for store in graph.stores]:
        ranked = sorted((axis for axis in graph.axes if axis in access.axes), key=partial(dimension_of, access))
        votes.update(dict(zip(ranked, (10 * weight, weight), strict=False)))
    return votes


def _live(graph: Graph) -> Node | None:
    """A nest that is not a box gets a condition that says whether its loops have the iteration."""
    varying = [axis for axis in graph.axes if axis.varies_along]
    # Lanes that share a carried value must all keep it up to date, even while they are out of range.
    if not varying or any(axis.varies_along.intersection(graph.serial) for axis in graph.parallel):
        return None
    build = Builder(1 + max(node.number for node in all_roots(graph)))
    return reduce(build.both, map(build.in_range, varying))
