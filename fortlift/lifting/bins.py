"""Reductions into elements that each iteration picks, as in a histogram. A core has no scatter."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial, reduce

from fortlift.diagnostics import KeepOnCpu
from fortlift.frontend.nest import FEW_ELEMENTS
from fortlift.ops import Op, Type, identity
from fortlift.tensor import index
from fortlift.tensor.addressing import is_addressable
from fortlift.tensor.builder import Builder
from fortlift.tensor.graph import Access, ArrayBound, Axis, Graph, Node, Store
from fortlift.tensor.passes.editing import moved


def over_bins(build: Builder, store: Store, is_known: Callable[[Node], bool], wanted: Node) -> Store:
    """Each element sums, over all iterations, the terms meant for it. So the work grows with their product."""
    assert store.combiner
    array = store.access.array
    nothing = build.splat(identity(store.combiner, array.type), array.type)
    subscripts, axes, value = list(store.access.subscripts), store.axes, store.value
    for dimension, subscript in enumerate(store.access.subscripts):
        if not subscript.axes and all(map(is_known, subscript.atoms)):
            continue
        lower, upper = (build.bound(ArrayBound(array, dimension, upper)) for upper in (False, True))
        bins = Axis(f"{array.name}_bin", lower, upper, build.splat(1, Type.I64), FEW_ELEMENTS)
        bins = _only_if(build, bins, wanted)
        picked, offered = build.from_index(subscript), build.index_value(bins)
        # The bins are so few that the low words of their subscripts tell them apart.
        value = build.select(build.apply(Op.EQ, build.low_word(picked), build.low_word(offered)), value, nothing)
        subscripts[dimension], axes = index.of(offered), (*axes, bins)
    return Store(Access(array, tuple(subscripts)), value, build.true, axes, store.position, store.combiner)


def by_size(build: Builder, graph: Graph) -> list[Graph]:
    """A graph for few elements, and one whose terms the host combines. In any run, one of them has no iterations."""
    if not any(store.host_combiner for store in graph.stores):
        return [graph]
    if graph.serial or graph.rounds or len(graph.stores) > 1:
        raise KeepOnCpu("it reduces into a large array from a loop that must run in order")
    (store,) = graph.stores
    array, one = store.access.array, build.splat(1, Type.I64)
    bounds = ([build.bound(ArrayBound(array, d, upper)) for upper in (False, True)] for d in range(array.rank))
    extents = (build.trip_count(Axis(array.name, lower, upper, one)) for lower, upper in bounds)
    size = reduce(partial(build.apply, Op.MUL), extents)
    is_large = build.apply(Op.LT, build.splat(FEW_ELEMENTS, Type.I64), size)

    binned = over_bins(build, store, lambda atom: is_addressable(atom, {array}), build.negation(is_large))
    *outer, innermost = graph.parallel
    gated = _only_if(build, innermost, is_large)
    scattered = moved(build, graph, {innermost: index.of(build.iota(gated))}, (*outer, gated), ())
    return [Graph(binned.axes, (), (), (binned,)), scattered]


def _only_if(build: Builder, axis: Axis, condition: Node) -> Axis:
    before = build.convert(build.apply(Op.SUB, axis.start, axis.step), axis.stop.type)
    return replace(axis, stop=build.select(condition, axis.stop, before))
