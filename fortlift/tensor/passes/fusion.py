"""Joins graphs, so that what passes between them needs no memory, and they need one launch.

No arithmetic is ever done twice: it moves only to a place that asks for each of its results at most once.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from fortlift.ops import READS, Op
from fortlift.tensor import index
from fortlift.tensor.addressing import all_reads, arrays_written, host_can_address
from fortlift.tensor.dependences import Hazard, ProgramDependences
from fortlift.tensor.graph import Array, Graph, Node, Store, walk
from fortlift.tensor.model import Model
from fortlift.tensor.passes.editing import builder_for, moved, points, with_graphs
from fortlift.tensor.passes.merging import merged
from fortlift.tensor.passes.places import solve, split_to_match, visits_once
from fortlift.tensor.rewrite import rewrite

# A kernel beyond these would outgrow a core's code memory or its registers.
MOST_OPERATIONS = 96
MOST_READS = 16


def fuse(model: Model) -> Model:
    """The order of the rules decides ties: an activation joins the product before it, not the pooling after."""
    program = model.program
    if len(program.graphs) < 2:
        return model
    fuser = _Fuser(model)
    # Only lifting a nest proves that graphs on the same axes keep to their iteration, and the other rules undo that.
    if program.footprints and "fusion" not in program.passes:
        fuser.sweep(partial(fuser.beside_earlier, fuser.on_same_axes))
        fuser.sweep(partial(fuser.beside_earlier, fuser.on_like_axes))
    fuser.sweep(fuser.into_subscripts)
    fuser.sweep(fuser.into_reader, backwards=True)
    fuser.sweep(fuser.take_readers)
    fuser.sweep(partial(fuser.into_subscripts, may_split=True))
    fuser.sweep(partial(fuser.into_reader, into_reductions=True), backwards=True)
    return with_graphs(model, fuser.build, fuser.dependences.in_order())


class _Fuser:
    """Each rule is given the place of a graph. The dependences say which graphs may come together."""

    def __init__(self, model: Model) -> None:
        self.build = builder_for(model.program)
        self.dependences = ProgramDependences(model.program.graphs)
        self._graphs = self.dependences.graphs

    def sweep(self, rule: Callable[[int], None], backwards: bool = False) -> None:
        for place in sorted(self._graphs, reverse=backwards):
            if place in self._graphs:
                rule(place)

    def beside_earlier(self, merge: Callable[[int, int], Graph | None], later: int) -> None:
        """Parts of one nest come together again, so that `c = 0`, a sum into c, and `c = c / n` are one launch."""
        for place in sorted((place for place in self._graphs if place < later), reverse=True):
            at = self.dependences.meeting_place(place, later)
            if at is not None and (joined := merge(place, later)):
                return self._replace_pair(place, later, joined, at)

    def on_same_axes(self, place: int, later: int) -> Graph | None:
        first, second = self._graphs[place], self._graphs[later]
        return merged(self.build, first, second) if first.parallel == second.parallel else None

    def on_like_axes(self, place: int, later: int) -> Graph | None:
        """A sum and another loop over the same range, if each iteration keeps to its own elements."""
        first, second = self._graphs[place], self._graphs[later]
        plain, summing = (second, first) if first.serial else (first, second)
        if plain.serial or not summing.serial or len(plain.parallel) != len(summing.parallel):
            return None
        pairs = list(zip(plain.parallel, summing.parallel, strict=True))
        if not all(old.runs_like(new) and not old.varies_along for old, new in pairs):
            return None
        point = {old: index.atom(self.build.iota(new)) for old, new in pairs}
        plain = moved(self.build, plain, point, summing.parallel, ())
        shared = {each.array for each in self.dependences.before(later) if each.earlier == place}
        if not all(self._has_an_element_each(array, plain, summing) for array in shared):
            return None
        return merged(self.build, summing, plain) if first.serial else merged(self.build, plain, summing)

    def into_subscripts(self, place: int, may_split: bool = False) -> None:
        """A graph that only moves elements becomes subscripts in all its readers."""
        source, array = self._graphs[place], self._sole_temporary(place)
        if not array or source.serial or not _is_free(source.stores[0].value):
            return
        readers, deadline = self.dependences.readers(place, array), self._deadline(place)
        for later in readers:
            reader = self._graphs[later]
            reader = split_to_match(self.build, reader, source.stores[0].access) if may_split else reader
            if later < deadline and (joined := self._inlined(source, reader)):
                self.dependences.put(later, joined)
        if readers and not self.dependences.readers(place, array):
            self.dependences.remove(place)

    def into_reader(self, place: int, into_reductions: bool = False) -> None:
        """A graph with one reader is computed there: chains, the ends of reductions, and their beginnings."""
        source, array = self._graphs[place], self._sole_temporary(place)
        if not array or len(readers := self.dependences.readers(place, array)) != 1:
            return
        (later,) = readers
        reader = self._graphs[later]
        if later >= self._deadline(place) or (reader.serial and (source.serial or not into_reductions)):
            return
        if reader.serial:
            reader = split_to_match(self.build, reader, source.stores[0].access)
        reads = _reads_of(array, reader)
        once = len(reads) == 1 and visits_once(reads[0].access, reader.axes)
        once &= (points(reader.axes) or 0) <= (points(source.parallel) or math.inf)  # or it would compute padding
        if once and (joined := self._inlined(source, reader)) and _is_small(joined):
            self._replace_pair(place, later, joined, at=later)

    def take_readers(self, place: int) -> None:
        """Element-wise readers move into the graph, which may have other readers, and may store in any order."""
        while self._take_a_reader(place):
            pass

    def _take_a_reader(self, place: int) -> bool:
        stores = [store for store in self._graphs[place].stores if self._is_only_store(place, store)]
        pairs = [(later, store) for store in stores for later in self.dependences.readers(place, store.access.array)]
        for later, store in sorted(pairs, key=lambda pair: pair[0]):
            if joined := self._appended(place, store, later):
                self._replace_pair(place, later, joined, at=place)
                return True
        return False

    def _inlined(self, source: Graph, reader: Graph) -> Graph | None:
        """The reader, computing the source's value wherever it read that."""
        (store,) = source.stores
        if any(axis.varies_along or axis in reader.axes for axis in source.serial):
            return None
        while reads := _reads_of(store.access.array, reader):  # one at a time, since one's subscripts may hold another
            if (point := solve(store.access, source.parallel, reads[0].access)) is None:
                return None
            there = moved(self.build, source, point, reader.parallel, source.serial)
            reader, before = rewrite(self.build, reader, {reads[0]: there.stores[0].value}), reader
            if reader == before:  # it is read in the bounds of an axis
                return None
            reader = replace(reader, serial=reader.serial + there.serial, carries=reader.carries + there.carries)
        return reader if host_can_address(reader) else None

    def _appended(self, place: int, store: Store, later: int) -> Graph | None:
        """The graph at `place`, doing also the work of the later one, which reads what `store` writes."""
        graph, reader, array = self._graphs[place], self._graphs[later], store.access.array
        size = points(array.shape) if array.rank == len(array.shape) else None
        if size is None or size != points(graph.parallel) or reader.serial or self.dependences.updated_in_place(later):
            return None
        if any(each.earlier >= place and each.array is not array for each in self.dependences.before(later)):
            return None
        reads = _reads_of(array, reader)
        if len(reads) != 1 or (point := solve(reads[0].access, reader.parallel, store.access)) is None:
            return None
        there = moved(self.build, reader, point, graph.parallel, ())
        there = rewrite(self.build, there, dict.fromkeys(_reads_of(array, there), store.value))
        joined = replace(graph, stores=graph.stores + there.stores)
        return joined if host_can_address(joined) and _is_small(joined) else None

    def _replace_pair(self, place: int, later: int, joined: Graph, at: int) -> None:
        """A temporary that only passed values from the one to the other is no longer stored."""
        flows = (each for each in self.dependences.after(place) if each.hazard is Hazard.FLOW)
        dead = arrays_written(self._graphs[place]) - {each.array for each in flows if each.later != later}
        stores = (store for store in joined.stores if store.access.array.variable or store.access.array not in dead)
        self.dependences.remove(place)
        self.dependences.remove(later)
        self.dependences.put(at, replace(joined, stores=tuple(stores)))

    def _sole_temporary(self, place: int) -> Array | None:
        """The array, if all that the graph does is to give a temporary its values."""
        match self._graphs[place].stores:
            case [store] if not store.access.array.variable and self._is_only_store(place, store):
                return store.access.array
        return None

    def _is_only_store(self, place: int, store: Store) -> bool:
        """Whether every read of the array, anywhere, sees just what this store leaves."""
        graph, array, dependences = self._graphs[place], store.access.array, self.dependences
        edges = (each for each in dependences.before(place) + dependences.after(place) if each.array is array)
        alone = sum(each.access.array is array for each in graph.stores) == 1
        alone &= array not in dependences.updated_in_place(place) and all(e.hazard is Hazard.FLOW for e in edges)
        return alone and self._is_plain(graph, store)

    def _is_plain(self, graph: Graph, store: Store) -> bool:
        return store.guard is self.build.true and not store.combiner and not graph.is_in_loop(store)

    def _has_an_element_each(self, array: Array, *graphs: Graph) -> bool:
        """Whether every access to the array is that of a plain store, of which no two points name one element."""
        stores = [(graph, store) for graph in graphs for store in graph.stores if store.access.array is array]
        accesses = {store.access for _, store in stores} | {read.access for g in graphs for read in _reads_of(array, g)}
        return len(accesses) == 1 and any(self._is_plain(graph, store) for graph, store in stores)

    def _deadline(self, place: int) -> float:
        """The first place at which a graph overwrites what this one reads."""
        return min(
            (each.later for each in self.dependences.after(place) if each.hazard is Hazard.ANTI), default=math.inf
        )


def _reads_of(array: Array, graph: Graph) -> list[Node]:
    return [node for node in all_reads(graph) if node.access.array is array]


def _is_free(value: Node) -> bool:
    """Whether it costs no more than the read that it would replace."""
    if value.op in READS:
        return index.is_linear(value.access)
    return all(node.op in (Op.SPLAT, Op.IOTA, Op.CONVERT) for node in walk([value]))


def _is_small(graph: Graph) -> bool:
    nodes = walk(graph.roots)
    operations, reads = [node for node in nodes if node.args], [node for node in nodes if node.op in READS]
    return len(operations) <= MOST_OPERATIONS and len(reads) <= MOST_READS
