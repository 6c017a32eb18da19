"""The windows that a graph's tiles need on the AIE, where DMA cannot walk backwards and is slow across memory."""

from collections.abc import Container, Mapping
from dataclasses import replace

from fortlift.decompose.aie.plan import TileAxes
from fortlift.decompose.tiles import round_up
from fortlift.decompose.windows import (
    ADJACENT,
    Span,
    Window,
    by_iteration,
    dimension_of,
    holding,
    in_memory_order,
    stride_along,
)
from fortlift.devices import AieDevice
from fortlift.diagnostics import KeepOnCpu
from fortlift.ops import READS, Op, Type
from fortlift.tensor import index
from fortlift.tensor.graph import Axis, Graph, Node, Store, walk

# Further apart than this, in iterations, two windows are less data than one.
WIDEST_LANE_HALO = 32
WIDEST_HALO = 8


def launch_scalars(graph: Graph, device: AieDevice) -> tuple[Node, ...]:
    """These travel once for each launch, to every core. Any for which there is no room get windows instead."""
    nodes = walk(graph.roots)
    room = device.scalar_bytes - sum(node.type.bytes for node in nodes if node.op is Op.BOUND)
    if room < 0:
        most = device.scalar_bytes // Type.I64.bytes
        raise KeepOnCpu(f"it computes with more than {most} bounds of arrays; keep them in variables")
    scalars = []
    for node in nodes:
        if node.op is Op.BOUND:
            scalars.append(node)
        elif node.op in READS and not node.axes and room >= node.type.bytes:
            scalars.append(node)
            room -= node.type.bytes
    return tuple(sorted(scalars, key=lambda node: -node.type.bytes))  # which keeps 64-bit values aligned


def operands(graph: Graph, along: TileAxes, scalars: Container[Node]) -> list[Window]:
    """The windows to read. `sized` fits them to a tile."""
    reads = (node for node in walk(graph.roots) if node.op in READS and node not in scalars)
    widest = dict.fromkeys(along.axes, WIDEST_HALO) | {along.lane: WIDEST_LANE_HALO}
    return [_for_dma(window, along.lane) for window in by_iteration(reads, widest, along.lane)]


def result(store: Store, along: TileAxes) -> Window:
    axes = [] if store.combiner else [axis for axis in along.axes if axis in store.axes]
    ordered = in_memory_order(store.access, axes, along.lane)
    return _for_dma(holding(store.value, store.access.array.name, ordered, store), along.lane)


def between_cores(node: Node, along: TileAxes) -> Window:
    axes = (axis for axis in reversed(along.axes) if axis in node.axes or axis is along.lane)
    return holding(node, node.access.array.name if node.op in READS else node.op.label, axes)


def is_native(window: Window) -> bool:
    """Whether it holds the AIE API's own vectors. Only those can be turned round, or stored at any address."""
    return window.type in (Type.F32, Type.I32) and window.element_bytes == window.type.bytes


def _for_dma(window: Window, lane: Axis) -> Window:
    """Narrow elements travel as they are, and each span that runs backwards through memory is mirrored."""
    access = window.in_memory
    assert access
    if access.array.is_narrow and window.spans:  # a lone element, such as a reduction's share, could not fill a word
        window = replace(window, element_bytes=access.array.element_bytes)
    reversible = is_native(window)

    def is_mirrored(span: Span) -> bool:
        return (stride_along(access, span.axis) or 0) < 0 and (reversible or span.axis is not lane)

    return located(replace(window, spans=tuple(replace(span, mirrored=is_mirrored(span)) for span in window.spans)))


def located(window: Window) -> Window:
    """Notes how the window lies in memory, which the search asks for every tile that it tries."""
    access = window.in_memory
    assert access
    depths = {axis: dimension_of(access, axis) for axis in access.axes}
    spans = tuple(replace(span, depth=depths.get(span.axis)) for span in window.spans)
    is_direct = access.array.element_bytes == window.element_bytes and index.is_linear(access)
    if is_direct and access.array.is_narrow:  # narrow elements share words, so they must be adjacent
        is_direct = spans[-1].depth == ADJACENT and stride_along(access, spans[-1].axis) == 1
    return replace(window, spans=spans, is_direct=is_direct)


def sized(window: Window, tile: Mapping[Axis, int], lanes: int, device: AieDevice) -> Window:
    window = window.sized(tile)
    if (in_a_word := device.word_bytes // window.element_bytes) > 1:  # DMA moves each row as whole words
        *outer, row = window.spans
        return replace(window, spans=(*outer, replace(row, size=round_up(row.size, in_a_word))))
    if lanes * window.element_bytes == device.vector_bytes and _lies_across_lanes(window, lanes):
        *outer, run, inner = window.spans
        return replace(window, spans=(*outer, inner, run), transposed=True)
    return window


def _lies_across_lanes(window: Window, lanes: int) -> bool:
    """Whether memory runs along the span outside the lanes, in whole square blocks that a core can transpose."""
    spans = window.spans[-2:]
    depths = [span.depth for span in spans if span.depth and not span.mirrored and span.size % lanes == 0]
    return len(depths) == 2 and depths[0] < depths[1] and len(window.contents) == 1
