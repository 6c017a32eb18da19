"""Puts two neighbouring nests on the same variables and axes, and has isl prove that their graphs may be merged."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import count

from fortlift.diagnostics import KeepOnCpu
from fortlift.lifting.conditions import Weakening
from fortlift.lifting.guards import read_in_order
from fortlift.lifting.pairs import conflicts
from fortlift.ops import Number
from fortlift.tensor.addressing import is_addressable
from fortlift.tensor.builder import Builder
from fortlift.tensor.graph import Access, Array, ArrayBound, Axis, Footprint, Graph, Node, Program
from fortlift.tensor.passes.editing import all_nodes, builder_for
from fortlift.tensor.passes.merging import forwarded, merged
from fortlift.tensor.verify import verify


def join(first: Program, second: Program) -> Program | None:
    """One graph that does what two lifted nests do in turn, if each is one parallel graph over the same iterations."""
    if not all(len(each.graphs) == 1 and not each.graphs[0].serial and not each.doubts for each in (first, second)):
        return None
    if first.assumptions or second.assumptions:
        return None
    build = builder_for(first)
    second = _Translation(build, first, second).program
    (ours,), (theirs,) = first.graphs, second.graphs
    if not ours.parallel or ours.parallel != theirs.parallel or not (graph := merged(build, ours, theirs)):
        return None
    if (footprints := _footprints(build, first, second, graph)) is None:
        return None
    shared = set(first.arguments) & set(second.arguments) & (first.written | second.written)
    if not all(_keep_apart(build, graph, [f for f in footprints if f.access.array is array]) for array in shared):
        return None
    arguments, temporaries = dict.fromkeys(first.arguments + second.arguments), first.temporaries + second.temporaries
    program = Program(first.position, tuple(arguments), temporaries, (graph,), footprints, names=build.names)
    verify(program)
    return program


def _footprints(build: Builder, first: Program, second: Program, graph: Graph) -> tuple[Footprint, ...] | None:
    """The footprints of both, as the host can check them before either nest has stored anything."""
    roots = [node for each in second.footprints for node in (each.guard, *each.access.atoms)]
    if (values := forwarded(build, first.graphs[0], roots)) is None:
        return None
    new, start = build.substitute(roots, values), 1 + max(each.order for each in first.footprints)

    def after_the_first(each: Footprint) -> Footprint:
        order = each.order + start if each.order >= 0 else -1
        return replace(each, access=build.rewrite_access(each.access, new), guard=new[each.guard], order=order)

    footprints = [*first.footprints, *map(after_the_first, second.footprints)]
    written, ordered = first.written | second.written, read_in_order([graph])
    axes = {axis for each in footprints for axis in each.axes + each.access.array.shape}
    needed = [node for axis in axes for node in axis.bounds] + [a for each in footprints for a in each.access.atoms]
    if not all(is_addressable(node, written) for node in needed):
        return None
    known = Weakening(build, lambda atom: is_addressable(atom, written))

    def for_the_host(each: Footprint) -> Footprint:
        guard, order = known.of(each.guard), each.order if each.writes or each.access.array in ordered else -1
        return replace(each, guard=guard, certain=each.certain and guard is each.guard, order=order)

    return tuple(dict.fromkeys(map(for_the_host, footprints)))


def _keep_apart(build: Builder, graph: Graph, footprints: Sequence[Footprint]) -> bool:
    """Whether no two iterations meet in these accesses to one array, unless all reduce into it in one way."""
    if not all(each.access.subscripts for each in footprints):
        combiners = {store.combiner for store in graph.stores if store.access.array is footprints[0].access.array}
        return len(combiners) == 1 and None not in combiners and all(each.writes for each in footprints)
    # A graph makes every read at every point, even one that the text has outside an inner loop.
    inside = [replace(each, axes=tuple(dict.fromkeys(graph.parallel + each.axes))) for each in footprints]
    with suppress(KeepOnCpu):  # the question is too much for isl
        loops = ((graph.parallel[:depth], axis) for depth, axis in enumerate(graph.parallel))
        return not any(next(conflicts(build, inside, outer, axis), None) for outer, axis in loops)
    return False


class _Translation:
    """The second program, made again by the first's builder. It takes the first's arrays and axes where they agree."""

    def __init__(self, build: Builder, first: Program, second: Program) -> None:
        (ours,), (theirs,) = first.graphs, second.graphs
        self._build = build
        self._by_home = {array.variable.home: array for array in first.arguments if array.variable}
        self._names = {array.name for array in first.arguments}
        self._partners = dict(zip(theirs.parallel, ours.parallel, strict=False))
        self._axis, self._array = cache(self._new_axis), cache(self._new_array)
        self._new: dict[Node, Node] = {}
        for node in all_nodes(second):
            with build.at(node.position):
                self._new[node] = self._node(node)
            if node in second.names:
                build.names.setdefault(self._new[node], second.names[node])

        def placed(each: Footprint) -> Footprint:
            access, guard = self._access(each.access), self._new[each.guard]
            return replace(each, access=access, guard=guard, axes=self._axes(each.axes))

        parallel = self._axes(theirs.parallel)
        stores = (replace(build.rewrite_store(each, self._new, self._moved), axes=parallel) for each in theirs.stores)
        arguments, temporaries = (tuple(map(self._array, arrays)) for arrays in (second.arguments, second.temporaries))
        graph, footprints = Graph(parallel, (), (), tuple(stores)), tuple(map(placed, second.footprints))
        self.program = Program(second.position, arguments, temporaries, (graph,), footprints)

    def _node(self, node: Node) -> Node:
        match node.detail:
            case Axis() as axis:
                return self._build.iota(self._axis(axis))
            case Access() as access:
                return self._build.read(self._access(access))
            case ArrayBound(array) as bound:
                return self._build.bound(replace(bound, array=self._array(array)))
            case value if isinstance(value, Number):
                return self._build.splat(value, node.type)
        return self._build.with_operands(node, [self._new[arg] for arg in node.args])

    def _access(self, access: Access) -> Access:
        return self._build.rewrite_access(access, self._new, self._moved)

    def _moved(self, access: Access) -> Access:
        return replace(access, array=self._array(access.array))

    def _axes(self, axes: tuple[Axis, ...]) -> tuple[Axis, ...]:
        return tuple(map(self._axis, axes))

    def _new_axis(self, axis: Axis) -> Axis:
        start, stop, step = (self._new[node] for node in axis.bounds)
        own, partner = replace(axis, start=start, stop=stop, step=step), self._partners.get(axis)
        return partner if partner and partner.runs_like(own) else own

    def _new_array(self, array: Array) -> Array:
        if not array.variable:
            return replace(array, shape=self._axes(array.shape))
        if array.variable.home in self._by_home:
            return self._by_home[array.variable.home]
        names = (f"{array.name}_{number}" if number > 1 else array.name for number in count(1))
        self._names.add(name := next(name for name in names if name not in self._names))
        return replace(array, name=name)
