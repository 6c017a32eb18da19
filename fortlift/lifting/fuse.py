"""Joins neighbouring graphs of one nest again, so that `c = 0`, a sum into c, and `c = c / n` are one launch."""

from dataclasses import replace

from fortlift.tensor.addressing import all_reads, subscript_atoms
from fortlift.tensor.builder import Builder
from fortlift.tensor.graph import Array, Graph, Store, walk
from fortlift.tensor.rewrite import rewrite


def fuse(build: Builder, graphs: list[Graph]) -> list[Graph]:
    fused: list[Graph] = []
    for graph in graphs:
        if fused and (joined := _join(build, *_aligned(build, fused[-1], graph))):
            fused[-1] = joined
        else:
            fused.append(graph)
    return _without_unread_temporaries(fused)


def _aligned(build: Builder, first: Graph, second: Graph) -> tuple[Graph, Graph]:
    """Gives a sum and the loop before or after it the same axes, if each iteration keeps to its own elements."""
    if first.parallel == second.parallel or _ranges(first) != _ranges(second):
        return first, second
    if bool(first.serial) == bool(second.serial) or any(axis.varies_along for axis in first.parallel):
        return first, second
    pair = (first, _moved(build, second, first)) if first.serial else (_moved(build, first, second), second)
    stores = [store for graph in pair for store in graph.stores]
    written = {store.access.array: store.access for store in stores}
    accesses = [store.access for store in stores] + [read.access for graph in pair for read in all_reads(graph)]
    plain = all(store.guard is build.true and not store.combiner and store.axes == pair[0].parallel for store in stores)
    own = all(written.get(access.array, access) == access for access in accesses)
    return pair if plain and own and _join(build, *pair) else (first, second)


def _ranges(graph: Graph) -> list[object]:
    return [(axis.start, axis.stop, axis.step, axis.most) for axis in graph.parallel]


def _moved(build: Builder, graph: Graph, onto: Graph) -> Graph:
    """The graph has no serial axes."""
    axes = dict(zip(graph.parallel, onto.parallel, strict=True))
    graph = rewrite(build, graph, {build.iota(old): build.iota(new) for old, new in axes.items()})
    stores = (replace(store, axes=tuple(axes[axis] for axis in store.axes)) for store in graph.stores)
    return replace(graph, parallel=onto.parallel, stores=tuple(stores))


def _join(build: Builder, first: Graph, second: Graph) -> Graph | None:
    """Graphs with the same parallel axes meet only within an iteration, so forwarding the stored values is enough."""
    if first.parallel != second.parallel or (first.serial and second.serial):
        return None
    in_subscripts = set(walk(subscript_atoms(second), through_subscripts=True))
    forwarded = {}
    for read in all_reads(second):
        stores = [store for store in first.stores if store.access.array is read.access.array]
        if not stores:
            continue
        store = stores[-1]
        if store.access != read.access or store.axes != first.parallel or store.combiner or read in in_subscripts:
            return None
        if store.guard is not build.true:
            return None
        forwarded[read] = store.value
    second = rewrite(build, second, forwarded)
    kept = tuple(store for store in first.stores if not any(_hides(build, later, store) for later in second.stores))
    return Graph(first.parallel, first.serial + second.serial, first.carries + second.carries, kept + second.stores)


def _hides(build: Builder, later: Store, earlier: Store) -> bool:
    plain = not (later.combiner or earlier.combiner) and later.axes == earlier.axes
    return plain and later.access == earlier.access and later.guard in (build.true, earlier.guard)


def _without_unread_temporaries(graphs: list[Graph]) -> list[Graph]:
    read: set[Array] = set()
    kept = []
    for graph in reversed(graphs):
        stores = tuple(store for store in graph.stores if store.access.array.variable or store.access.array in read)
        if stores:
            kept.append(replace(graph, stores=stores))
            read |= {node.access.array for node in all_reads(kept[-1])}
    return kept[::-1]
