"""Binds a graph to windows that the host packs for each launch, with every size a parameter.

The host works out subscripts and guards, so the kernel sees only dense boxes whose lanes are contiguous.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from fortlift.backend_coral.kernel import Identifiers, Kernel, View, along, name_of, parameter
from fortlift.backend_coral.plan import Choices, may_reorder_serial
from fortlift.backend_coral.rewriting import guarded, restate, resumable
from fortlift.decompose.tiles import SHORT
from fortlift.decompose.windows import dimension_of, stride_along
from fortlift.ops import READS, Op, Type
from fortlift.tensor import index
from fortlift.tensor.addressing import all_reads, all_roots
from fortlift.tensor.builder import Builder
from fortlift.tensor.graph import Access, Axis, Graph, Node, Store, walk
from fortlift.tensor.model import constant_extent

TYPICAL_EXTENT = 256  # of an axis whose bounds are not constants
TYPICAL_POINTS = 65536  # of a nest of one loop
WIDEST_HALO = 8  # further apart than this, two reads get a window each
FIRST, LAST = "first", "last"  # whether a launch has that stretch of the serial axes
FLAGS = ("resident", FIRST, LAST)

Role = Literal["operand", "result", "total", "share", "state"]  # as in runtime/fortlift_coral.h


@dataclass(frozen=True)
class Span:
    axis: Axis
    first: int = 0
    halo: int = 0


@dataclass(frozen=True)
class Transfer:
    role: Role
    view: View
    spans: tuple[Span, ...]  # innermost first
    access: Access | None = None  # as the host evaluates it
    store: Store | None = None


@dataclass(frozen=True)
class Packed:
    graph: Graph  # as it was lifted
    kernel: Kernel
    lane: Axis | None
    scalars: Mapping[Node, str]  # the widest first
    starts: Mapping[Axis, str]
    transfers: tuple[Transfer, ...]


def bind(graph: Graph, names: Mapping[Node, str], choices: Choices) -> Packed:
    build = Builder(1 + max(node.number for node in all_roots(graph)))
    stores = (guarded(build, s, build.true) if s.combiner and s.guard.detail is not True else s for s in graph.stores)
    graph = replace(graph, stores=tuple(stores))
    return _Binder(graph, names, _lane(graph, choices)).packed()


def _lane(graph: Graph, choices: Choices) -> Axis | None:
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
    def __init__(self, graph: Graph, names: Mapping[Node, str], lane: Axis | None) -> None:
        self._graph, self._lane = graph, lane
        self._build, self._fresh = Builder(), Identifiers(taken=FLAGS).fresh
        self._build.names.update(names)
        self._transfers: list[Transfer] = []

    def packed(self) -> Packed:
        graph, build = self._graph, self._build
        leaves = [node for node in walk(graph.roots) if node.op in READS or node.op is Op.BOUND]
        new: dict[Node, Node] = {}
        for group in _neighbours([node for node in leaves if node.axes]):
            new |= self._operand(group)
        scalars = {
            node: self._fresh(node.access.array.name if node.op in READS else "bound")
            for node in sorted((node for node in leaves if not node.axes), key=lambda node: -node.type.words)
        }
        new |= {node: parameter(build, name, node.type) for node, name in scalars.items()}
        starts = {axis: self._fresh(f"first_{axis.name}") for axis in graph.axes}
        extents = {axis: self._fresh(f"n{axis.name}") for axis in graph.axes}

        def leaf(node: Node) -> Node | None:
            if node.op is Op.IOTA:
                return build.apply(Op.ADD, build.iota(node.axis), parameter(build, starts[node.axis]))
            return new.get(node)

        bare = tuple(replace(store, access=Access(store.access.array), guard=build.true) for store in graph.stores)
        bound = restate(build, replace(graph, stores=bare), leaf)
        results = zip(bound.stores, graph.stores, strict=True)
        bound = replace(bound, stores=tuple(replace(store, access=self._result(own)) for store, own in results))
        if graph.serial:
            states = [
                self._window("state", f"{name_of(carry)}_state", carry.value.type, graph.parallel)
                for carry in graph.carries
            ]
            whole = resumable(
                build, bound, states, parameter(build, FIRST, Type.BOOL), parameter(build, LAST, Type.BOOL)
            )
            # The host takes the results of the last stretch only, so they need no guard.
            bound = replace(whole, stores=bound.stores + whole.stores[len(bound.stores) :])
        unknown = TYPICAL_EXTENT if len(graph.axes) > 1 else TYPICAL_POINTS
        kernel = Kernel(bound, extents, {axis: constant_extent(axis) or unknown for axis in graph.axes}, build.names)
        return Packed(graph, kernel, self._lane, scalars, starts, tuple(self._transfers))

    def _ordered(self, axes: Sequence[Axis]) -> list[Axis]:
        """The lanes first, and then the rest from the inside out."""
        return sorted(axes, key=lambda axis: axis is self._lane)[::-1]

    def _add(
        self, role: Role, name: str, type: Type, spans: Sequence[Span], access: Access | None, store: Store | None
    ) -> View:
        name = self._fresh(name)
        pitches = tuple(self._fresh(f"{name}_per_{span.axis.name}") if d else 1 for d, span in enumerate(spans))
        view = View(name, type, len(spans), element_bytes=4 * type.words, pitches=pitches, external=True)
        self._transfers.append(Transfer(role, view, tuple(spans), access, store))
        return view

    def _window(self, role: Role, name: str, type: Type, axes: Sequence[Axis], store: Store | None = None) -> Access:
        spans = list(map(Span, self._ordered(axes)))
        view = self._add(role, name, type, spans, store.access if store else None, store)
        return Access(view, tuple(along(self._build, span.axis) for span in spans))

    def _result(self, store: Store) -> Access:
        graph, array = self._graph, store.access.array
        axes = [axis for axis in store.axes if not store.combiner or axis in store.access.axes]
        role = _role(graph, store)
        return self._window(role, f"{array.name}_out", store.value.type, axes, store)

    def _operand(self, group: Sequence[Node]) -> dict[Node, Node]:
        access = group[0].access
        by_memory = sorted((a for a in self._graph.axes if a in access.axes), key=lambda a: dimension_of(access, a))
        offsets = [_offsets(read, group[0]) for read in group]
        spans = []
        for axis in self._ordered(by_memory[::-1]):
            along_axis = [each.get(axis, 0) for each in offsets]
            spans.append(Span(axis, min(along_axis), max(along_axis) - min(along_axis)))
        view = self._add("operand", access.array.name, access.array.type, spans, access, None)

        def local(read: Node, offset: Mapping[Axis, int]) -> Node:
            subscripts = tuple(along(self._build, span.axis, offset.get(span.axis, 0) - span.first) for span in spans)
            with self._build.at(read.position):
                return self._build.read(Access(view, subscripts))

        return {read: local(read, each) for read, each in zip(group, offsets, strict=True)}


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


def _walks(read: Node) -> list[tuple[Axis, int] | None]:
    """For each subscript of a slice, the axis that it walks along, if its step is a constant."""
    found = ([(axis, stride_along(read.access, axis)) for axis in each.axes] for each in read.access.subscripts)
    return [next(((axis, step) for axis, step in pairs if step), None) for pairs in found]


def _offsets(read: Node, first: Node) -> dict[Axis, int]:
    """In iterations."""
    if read is first:
        return {}
    rows = zip(read.access.subscripts, first.access.subscripts, _walks(read), strict=True)
    return {walk[0]: (own.constant - other.constant) // walk[1] for own, other, walk in rows if walk}


def _neighbours(reads: Sequence[Node]) -> list[list[Node]]:
    """Reads that are a few whole iterations apart share a window."""
    groups: dict[Hashable, list[list[Node]]] = defaultdict(list)
    for read in reads:
        likeness: Hashable = read
        if read.op is Op.EXTRACT_SLICE:
            pairs = zip(read.access.subscripts, _walks(read), strict=True)
            likeness = read.access.array, tuple(replace(s, constant=s.constant % w[1]) if w else s for s, w in pairs)
        near = (g for g in groups[likeness] if all(abs(n) <= WIDEST_HALO for n in _offsets(read, g[0]).values()))
        if group := next(near, None):
            group.append(read)
        else:
            groups[likeness].append([read])
    return [group for alike in groups.values() for group in alike]
