"""Binds a graph to windows that the host packs for each launch, with every size a parameter.

The host works out subscripts and guards, so the kernel sees only dense boxes whose lanes are contiguous.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from fortlift.decompose.coral.kernel import (
    FIRST,
    LAST,
    ArrayView,
    Identifiers,
    Kernel,
    along,
    guarded,
    name_of,
    parameter,
)
from fortlift.decompose.coral.plan import CoralChoices, may_reorder_serial
from fortlift.decompose.tiles import SHORT
from fortlift.decompose.windows import Window, by_iteration, dimension_of, holding, stride_along
from fortlift.ops import READS, Op
from fortlift.tensor import index
from fortlift.tensor.addressing import all_reads
from fortlift.tensor.builder import Builder
from fortlift.tensor.graph import Access, Axis, Graph, Node, Store, walk
from fortlift.tensor.model import constant_extent
from fortlift.tensor.passes.editing import builder_on
from fortlift.tensor.rewrite import rewrite

TYPICAL_EXTENT = 256  # of an axis whose bounds are not constants
TYPICAL_POINTS = 65536  # of a nest of one loop
WIDEST_HALO = 16  # further apart than this, two reads get a window each

Role = Literal["operand", "result", "total", "share", "state"]  # as in runtime/fortlift_coral.h


@dataclass(frozen=True)
class Parcel:
    """A window that the host packs or unpacks, and the kernel's view of it."""

    role: Role
    window: Window
    view: ArrayView


@dataclass(frozen=True)
class Packed:
    graph: Graph  # as it was lifted
    kernel: Kernel
    lane: Axis | None
    scalars: Mapping[Node, str]  # the widest first
    starts: Mapping[Axis, str]
    parcels: tuple[Parcel, ...]


def bind(graph: Graph, names: Mapping[Node, str], choices: CoralChoices) -> Packed:
    build = builder_on(graph, names)
    stores = (guarded(build, s, build.true) if s.combiner and s.guard.detail is not True else s for s in graph.stores)
    graph = replace(graph, stores=tuple(stores))
    return _Binder(graph, build, _lane(graph, choices)).packed()


def _lane(graph: Graph, choices: CoralChoices) -> Axis | None:
    """The axis along which most operands already lie, if it is long enough to fill vectors."""
    votes: Counter[Axis] = Counter()
    reads = [node.access for node in walk(graph.roots) if node.op in READS]
    for access in reads + 2 * [store.access for store in graph.stores]:  # a store has two votes
        votes.update(sorted(access.axes, key=lambda axis: (dimension_of(access, axis), axis.name))[:1])
    free = [axis for axis in reversed(graph.parallel) if constant_extent(axis) != 1]
    if graph.serial and may_reorder_serial(graph, choices.reassociate):
        free.append(graph.serial[-1])
    return max(free, key=lambda axis: (min(constant_extent(axis) or SHORT, SHORT), votes[axis]), default=None)


class _Binder:
    def __init__(self, graph: Graph, build: Builder, lane: Axis | None) -> None:
        self._graph, self._lane = graph, lane
        self._build, self._fresh = build, Identifiers([FIRST, LAST, "flags", "axes"]).fresh
        self._parcels: list[Parcel] = []

    def packed(self) -> Packed:
        graph, build = self._graph, self._build
        leaves = [node for node in walk(graph.roots) if node.op in READS or node.op is Op.BOUND]
        new: dict[Node, Node] = {}
        widest = dict.fromkeys(graph.axes, WIDEST_HALO)
        for window in by_iteration((node for node in leaves if node.axes), widest, self._lane):
            new |= self._operand(window)
        scalars = {
            node: self._fresh(node.access.array.name if node.op in READS else "bound")
            for node in sorted((node for node in leaves if not node.axes), key=lambda node: -node.type.bytes)
        }
        new |= {node: parameter(build, name, node.type) for node, name in scalars.items()}
        starts = {axis: self._fresh(f"first_{axis.name}") for axis in graph.axes}
        extents = {axis: self._fresh(f"n{axis.name}") for axis in graph.axes}
        for iota in (node for node in walk(graph.roots) if node.op is Op.IOTA):
            new[iota] = build.apply(Op.ADD, iota, parameter(build, starts[iota.axis]))
        bare = tuple(replace(store, access=Access(store.access.array), guard=build.true) for store in graph.stores)
        bound = rewrite(build, replace(graph, stores=bare), new)
        results = zip(bound.stores, graph.stores, strict=True)
        bound = replace(bound, stores=tuple(replace(store, access=self._result(own)) for store, own in results))
        states = tuple(
            self._whole("state", holding(carry.value, f"{name_of(carry)}_state", self._ordered(graph.parallel)))
            for carry in graph.carries
        )
        unknown = TYPICAL_EXTENT if len(graph.axes) > 1 else TYPICAL_POINTS
        typical = {axis: constant_extent(axis) or unknown for axis in graph.axes}
        kernel = Kernel(bound, extents, typical, build.names, states)
        return Packed(graph, kernel, self._lane, scalars, starts, tuple(self._parcels))

    def _ordered(self, axes: Sequence[Axis]) -> list[Axis]:
        return sorted(axes, key=lambda axis: axis is self._lane)

    def _view(self, role: Role, window: Window) -> ArrayView:
        if role in ("operand", "result") and window.in_memory and window.in_memory.array.is_narrow:
            window = replace(window, element_bytes=window.in_memory.array.element_bytes)
        name, spans = self._fresh(window.name), window.spans[::-1]
        pitches = tuple(self._fresh(f"{name}_per_{span.axis.name}") if d else 1 for d, span in enumerate(spans))
        view = ArrayView(
            name, window.type, len(spans), element_bytes=window.element_bytes, pitches=pitches, external=True
        )
        self._parcels.append(Parcel(role, window, view))
        return view

    def _whole(self, role: Role, window: Window) -> Access:
        """Gives the access to a window that has one element for each iteration."""
        return Access(self._view(role, window), tuple(along(self._build, span.axis) for span in reversed(window.spans)))

    def _result(self, store: Store) -> Access:
        axes = self._ordered([axis for axis in store.axes if not store.combiner or axis in store.access.axes])
        return self._whole(
            _role(self._graph, store), holding(store.value, f"{store.access.array.name}_out", axes, store)
        )

    def _operand(self, window: Window) -> dict[Node, Node]:
        view, reads = self._view("operand", window), {}
        for content in window.contents:
            pairs = zip(window.spans, content.offsets, strict=True)
            subscripts = [along(self._build, span.axis, offset - span.first) for span, offset in pairs]
            with self._build.at(content.node.position):
                reads[content.node] = self._build.read(Access(view, tuple(reversed(subscripts))))
        return reads


def _role(graph: Graph, store: Store) -> Role:
    """A reduction's variable goes to the core only if its elements are distinct, and nothing else touches them."""
    if not store.combiner:
        return "result"
    others = [each.access for each in graph.stores if each is not store] + [read.access for read in all_reads(graph)]
    is_alone = all(other.array is not store.access.array for other in others)
    return "total" if is_alone and index.is_slice(store.access) and _has_constant_steps(store.access) else "share"


def _has_constant_steps(access: Access) -> bool:
    """A step that only the run knows might be 0."""
    return all(stride_along(access, axis) for axis in access.axes)
