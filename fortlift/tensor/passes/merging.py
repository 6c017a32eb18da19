"""Makes one graph of two that have the same parallel axes, and meet only within an iteration of those."""

from collections.abc import Iterable
from dataclasses import replace

from fortlift.ops import READS, Op
from fortlift.tensor.addressing import all_roots, host_can_address
from fortlift.tensor.builder import Builder
from fortlift.tensor.graph import Graph, Node, Store, walk
from fortlift.tensor.rewrite import rewrite


def merged(build: Builder, first: Graph, second: Graph) -> Graph | None:
    if first.serial and second.serial:
        return None
    # Choosing between a stored value and memory at each step of a serial loop would cost more than a launch saves.
    values = forwarded(build, first, all_roots(second), may_choose=not (first.serial or second.serial))
    if values is None:
        return None
    second, stores = rewrite(build, second, values), list(first.stores)
    for store in second.stores:
        _append(build, stores, store)
    graph = Graph(first.parallel, first.serial + second.serial, first.carries + second.carries, tuple(stores))
    return graph if host_can_address(graph) else None


def forwarded(build: Builder, graph: Graph, roots: Iterable[Node], may_choose: bool = True) -> dict[Node, Node] | None:
    """What each read under the roots gives after the graph has run, from what memory held before it."""
    values: dict[Node, Node] = {}
    for read in walk(roots, through_subscripts=True):
        if read.op not in READS or not (stores := [s for s in graph.stores if s.access.array is read.access.array]):
            continue
        with build.at(read.position):
            access = build.rewrite_access(read.access, build.substitute(read.access.atoms, values))
            value = build.read(access)
            for store in stores:
                hit = build.both(build.same_element(store.access, access), _condition(build, store))
                if hit is build.false:
                    continue
                if store.combiner or graph.is_in_loop(store) or not (may_choose or hit is build.true):
                    return None
                value = build.select(hit, store.value, value)
        values[read] = value
    return values


def _append(build: Builder, stores: list[Store], store: Store) -> None:
    """Two stores to one element become one, unless a third between them may name it too."""
    rivals = (each for each in reversed(stores) if each.access.array is store.access.array)
    rival = next((each for each in rivals if build.same_element(each.access, store.access) is not build.false), None)
    if rival and (rival.access, rival.axes) == (store.access, store.axes) and not (rival.combiner or store.combiner):
        stores.remove(rival)
        if store.guard is not rival.guard:
            with build.at(store.position):
                value = build.select(_condition(build, store), store.value, rival.value)
                store = replace(store, value=value, guard=build.apply(Op.OR, rival.guard, store.guard))
    stores.append(store)


def _condition(build: Builder, store: Store) -> Node:
    """The store's guard, at the points that its loops do have."""
    in_range = {build.in_range(axis): build.true for axis in store.axes}
    return build.substitute([store.guard], in_range)[store.guard]
