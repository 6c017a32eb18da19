"""Turns what a serial loop passes to itself through memory into carried values.

A graph reads before it writes, so `c(i, j) = c(i, j) + ...` over k, or `x(i, k) = x(i, k - 1) * ...`, must keep the
value on the core.
"""

from collections import Counter
from dataclasses import replace

from fortlift.diagnostics import KeepOnCpu, Position
from fortlift.lifting import dependence, reasons
from fortlift.lifting.conditions import Weakening
from fortlift.lifting.pairs import MOST_PAIRS, classes
from fortlift.ops import Op, Type
from fortlift.tensor import index
from fortlift.tensor.addressing import all_reads
from fortlift.tensor.builder import Builder
from fortlift.tensor.graph import Access, Array, Carry, Cell, Footprint, Graph, Node, Store
from fortlift.tensor.rewrite import rewrite

FURTHEST_BACK = 4  # iterations


def carry_recurrences(build: Builder, graph: Graph, results: frozenset[Array], nest: Position) -> Graph:
    if not graph.serial:
        return graph
    repeated = [store for store in graph.stores if store.axes == graph.axes and store.access.array not in results]
    reads = all_reads(graph)
    # An epoch tells isl that a subscript which reads a written array is not a constant.
    written = {store.access.array for store in graph.stores}
    marks = {read: build.read(replace(read.access, epoch=1)) for read in reads if read.access.array in written}
    users: list[Store | Node] = [*repeated, *reads]
    marked = {each: build.rewrite_access(each.access, build.substitute(each.access.atoms, marks)) for each in users}
    near = {each: group for group in classes(users, marked.__getitem__, graph.parallel) for each in group}
    if sum(len(near[store]) for store in repeated) > MOST_PAIRS:
        raise KeepOnCpu(reasons.of_many_pairs(max(repeated, key=lambda store: len(near[store])).access, MOST_PAIRS))

    def follows(store: Store, other: Store | Node) -> bool:
        """Whether the other may touch what the store wrote in an earlier iteration of the serial loop."""
        first, second = (
            Footprint(marked[each], guard, graph.axes, writes=True, certain=False, order=-1)
            for each, guard in ((store, store.guard), (other, build.true))
        )
        return dependence.may_follow(build, first, second, graph.parallel, graph.serial)

    stores_to = Counter(store.access.array for store in repeated)
    carries = list(graph.carries)
    once: dict[Store, Store] = {}
    replacements: dict[Node, Node] = {}
    for store in repeated:
        others = [other for other in near[store] if isinstance(other, Store) and other is not store]
        readers = [read for read in near[store] if isinstance(read, Node) and follows(store, read)]
        stays = store.access.axes.isdisjoint(graph.serial)  # it names one element throughout the serial loop
        rivals = others if stays else [*others, store]
        is_overwritten = any(follows(store, other) for other in rivals)
        if is_overwritten or any(read in replacements for read in readers):
            raise _untracked(graph, store, nest)
        if stays:
            carry = _carry(build, graph, store.access, store.value, store.guard)
            last = _store_once(build, graph, store, carry, alone=stores_to[store.access.array] == 1)
            if last is None or any(read.access != store.access for read in readers):
                raise _untracked(graph, store, nest)
            once[store] = last
            carries.append(carry)
            replacements[build.read(store.access)] = carry.value
        elif readers:
            distances = {read: distance for read in readers if (distance := _distance(build, graph, store, read))}
            if len(distances) < len(readers):
                raise _untracked(graph, store, nest)
            history = _history(build, graph, store, max(distances.values()))
            carries += history
            replacements |= {read: history[distance - 1].value for read, distance in distances.items()}
    # Initial values are the reads that the carries replace, so they must be left as they are.
    bare = tuple(replace(carry, initial=build.true) for carry in carries)
    stores = tuple(once.get(store, store) for store in graph.stores)
    graph = rewrite(build, replace(graph, carries=bare, stores=stores), replacements)
    restored = (replace(new, initial=old.initial) for new, old in zip(graph.carries, carries, strict=True))
    return replace(graph, carries=tuple(restored))


def _untracked(graph: Graph, store: Store, nest: Position) -> KeepOnCpu:
    index = graph.serial[-1].spelling
    return KeepOnCpu(
        f"{f'the inner loop over {index}' if index else 'an array operation'} may come back to an element of "
        f"{store.access.array.shown} that {store.position.seen_from(nest)} wrote, and not at a fixed distance of at "
        f"most {FURTHEST_BACK} iterations; make that loop a loop around the target region"
    )


def _carry(build: Builder, graph: Graph, first: Access, next: Node, guard: Node) -> Carry:
    cell, type = Cell(first.array.name), first.array.type
    value, final = build.carried(Op.CARRY, cell, type, graph.axes), build.carried(Op.FINAL, cell, type, graph.parallel)
    return Carry(value, build.read(first), build.select(guard, next, value), final)


def _store_once(build: Builder, graph: Graph, store: Store, carry: Carry, alone: bool) -> Store | None:
    """The store, after the loop. Where no iteration made it, it writes back the element's old value.

    None if that might undo another store.
    """
    guard = Weakening(build, lambda atom: not atom.axes & set(graph.serial)).of(store.guard)
    strides = [stride for each in store.access.subscripts if (form := index.split(each)) for stride in form[1].values()]
    is_own_element = index.is_slice(store.access) and store.access.axes == set(graph.parallel)
    if guard is not store.guard and not (alone and is_own_element and not any(stride.terms for stride in strides)):
        return None
    return replace(store, value=carry.final, guard=guard, axes=graph.parallel)


def _at(build: Builder, graph: Graph, access: Access, iteration: Node) -> Access:
    return build.rewrite_access(access, build.substitute(access.atoms, {build.iota(graph.serial[0]): iteration}))


def _distance(build: Builder, graph: Graph, store: Store, read: Node) -> int | None:
    """How many iterations earlier the store wrote what is read."""
    if len(graph.serial) == 1 and index.is_linear(store.access):
        for distance in range(1, FURTHEST_BACK + 1):
            earlier = build.apply(Op.SUB, build.iota(graph.serial[0]), build.splat(distance, Type.I32))
            if _at(build, graph, store.access, earlier) == read.access:
                return distance
    return None


def _history(build: Builder, graph: Graph, store: Store, length: int) -> list[Carry]:
    """The stored values of the last few iterations, newest first."""
    newer = build.select(store.guard, store.value, build.read(store.access))
    history = []
    for distance in range(1, length + 1):
        before_loop = _at(build, graph, store.access, build.splat(-distance, Type.I32))
        history.append(_carry(build, graph, before_loop, newer, build.true))
        newer = history[-1].value
    return history
