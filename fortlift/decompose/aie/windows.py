"""The windows of a graph. Reads that lie close together share one, so a stencil's offsets become local loads."""

from collections import defaultdict
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace

from fortlift.decompose.aie.plan import SCALAR_WORDS, VECTOR_WORDS, Span, Tiling, Window
from fortlift.decompose.aie.tiling import dimension_of, stride_along
from fortlift.diagnostics import KeepOnCpu
from fortlift.ops import READS, Op, Type
from fortlift.tensor.graph import Access, Axis, Graph, Node, Store, walk

# Further apart than this, in iterations, two windows are less data than one.
WIDEST_LANE_HALO = 32
WIDEST_HALO = 8


@dataclass
class _Group:
    """Reads that share a window, with their places along the tiled axes, and the least and greatest of those."""

    places: dict[Node, dict[Axis, int]]
    least: dict[Axis, int]
    most: dict[Axis, int]

    def takes(self, read: Node, place: dict[Axis, int], tiling: Tiling) -> bool:
        """Adds the read, unless the window would then be too wide."""
        for axis, at in place.items():
            widest = WIDEST_LANE_HALO if axis is tiling.lane else WIDEST_HALO
            if not self.most[axis] - widest <= at <= self.least[axis] + widest:
                return False
        self.places[read] = place
        for axis, at in place.items():
            self.least[axis], self.most[axis] = min(self.least[axis], at), max(self.most[axis], at)
        return True


def operands(graph: Graph, tiling: Tiling) -> tuple[tuple[Node, ...], list[Window]]:
    """The scalars that travel once for each launch, and the windows to read. `sized` fits those to a tile."""
    scalars: list[Node] = []
    groups: dict[Hashable, list[_Group]] = defaultdict(list)
    leaves = [node for node in walk(graph.roots) if node.op in READS or node.op is Op.BOUND]
    room = SCALAR_WORDS - sum(node.type.words for node in leaves if node.op is Op.BOUND)
    if room < 0:
        raise KeepOnCpu(f"it computes with more than {SCALAR_WORDS // 2} bounds of arrays; keep them in variables")
    for node in leaves:
        if node.op is Op.BOUND:
            scalars.append(node)
        elif not node.axes and room >= node.type.words:
            scalars.append(node)
            room -= node.type.words
        else:
            alike, place = groups[_likeness(node, tiling)], _place(node, tiling)
            if not any(group.takes(node, place, tiling) for group in alike):
                alike.append(_Group({node: place}, dict(place), dict(place)))
    scalars.sort(key=lambda node: -node.type.words)  # keeps 64-bit values aligned
    return tuple(scalars), [_read_window(group, tiling) for alike in groups.values() for group in alike]


def result(store: Store, tiling: Tiling) -> Window:
    axes = [] if store.combiner else [axis for axis in tiling.axes if axis in store.axes]
    spans = _spans(store.access, axes, tiling)
    return Window(store.access.array.name, store.value.type, spans, ((store.value, (0,) * len(spans)),), store=store)


def between_cores(node: Node, tiling: Tiling) -> Window:
    spans = tuple(Span(axis, 0) for axis in reversed(tiling.axes) if axis in node.axes or axis is tiling.lane)
    name = node.access.array.name if node.op in READS else node.op.label
    return Window(name, node.type, spans, ((node, (0,) * len(spans)),))


def sized(window: Window, tile: Mapping[Axis, int], transposable: bool = False) -> Window:
    spans = tuple(Span(s.axis, tile[s.axis] + s.halo, s.first, s.halo, s.mirrored) for s in window.spans)
    if transposed := transposable and _lies_across_lanes(window, spans):
        spans = (*spans[:-2], spans[-1], spans[-2])
    return Window(window.name, window.type, spans, window.values, window.access, window.store, transposed)


def _lies_across_lanes(window: Window, spans: tuple[Span, ...]) -> bool:
    """Whether memory runs along the span outside the lanes, in whole blocks that a core can transpose."""
    access = window.in_memory
    if not access or len(spans) < 2 or window.type.words > 1 or len(window.values) > 1:
        return False
    if any(span.mirrored or span.size % VECTOR_WORDS for span in spans[-2:]) or spans[-1].axis not in access.axes:
        return False
    return spans[-2].axis in access.axes and dimension_of(access, spans[-2].axis) < dimension_of(access, spans[-1].axis)


def _steps(access: Access, tiling: Tiling) -> list[tuple[Axis, int] | None]:
    """For each subscript of a slice, the tiled axis that it walks along with a constant stride."""
    steps: list[tuple[Axis, int] | None] = []
    for subscript in access.subscripts:
        axis = next((axis for axis in tiling.axes if axis in subscript.axes), None)
        stride = axis and stride_along(access, axis)
        steps.append((axis, stride) if axis and stride else None)
    return steps


def _likeness(read: Node, tiling: Tiling) -> Hashable:
    """Equal for reads that are whole iterations apart."""
    if read.op is Op.GATHER:
        return read
    pairs = zip(read.access.subscripts, _steps(read.access, tiling), strict=True)
    return read.access.array, tuple(replace(s, constant=s.constant % step[1]) if step else s for s, step in pairs)


def _place(read: Node, tiling: Tiling) -> dict[Axis, int]:
    """Where a slice lies among those that are like it, in iterations."""
    if read.op is Op.GATHER:
        return {}
    pairs = zip(read.access.subscripts, _steps(read.access, tiling), strict=True)
    return {step[0]: subscript.constant // step[1] for subscript, step in pairs if step}


def _read_window(group: _Group, tiling: Tiling) -> Window:
    first, origin = next(iter(group.places.items()))
    access = first.access

    def offset(place: dict[Axis, int], span: Span) -> int:
        return place.get(span.axis, 0) - origin.get(span.axis, 0)

    spans = tuple(
        replace(span, first=offset(group.least, span), halo=offset(group.most, span) - offset(group.least, span))
        for span in _spans(access, [axis for axis in tiling.axes if axis in access.axes], tiling)
    )
    values = tuple((read, tuple(offset(place, span) for span in spans)) for read, place in group.places.items())
    return Window(access.array.name, access.array.type, spans, values, access)


def _spans(access: Access, axes: list[Axis], tiling: Tiling) -> tuple[Span, ...]:
    """Lanes innermost, and the rest in the order of memory."""

    def depth(axis: Axis) -> tuple[bool, tuple[int, bool]]:
        return axis is not tiling.lane, dimension_of(access, axis) if axis in access.axes else (0, False)

    ordered = sorted(axes, key=depth, reverse=True)
    reversible = access.array.type in (Type.F32, Type.I32)  # lanes of any other type cannot be turned round

    def is_mirrored(axis: Axis) -> bool:
        return (stride_along(access, axis) or 0) < 0 and (reversible or axis is not tiling.lane)

    return tuple(Span(axis, 0, mirrored=is_mirrored(axis)) for axis in ordered)
