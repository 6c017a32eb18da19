"""Joins the graph that writes a tensor to the graph that reads it, so that the tensor needs no memory.

No arithmetic is ever done twice: it moves only to a place that asks for each of its results at most once.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

from fortlift.ops import READS, Op
from fortlift.tensor import index
from fortlift.tensor.addressing import all_reads, is_addressable, subscript_atoms
from fortlift.tensor.graph import Array, Graph, Node, Store, walk
from fortlift.tensor.model import Model
from fortlift.tensor.passes.editing import arrays_read, arrays_written, builder_for, moved, points, with_graphs
from fortlift.tensor.passes.places import solve, split_to_match, visits_once
from fortlift.tensor.rewrite import rewrite

# A kernel beyond these would outgrow a core's code memory or its registers.
MOST_OPERATIONS = 96
MOST_READS = 16


def fuse(model: Model) -> Model:
    """The order of the rules decides ties: an activation joins the product before it, not the pooling after."""
    fuser = _Fuser(model)
    fuser.sweep(fuser.into_subscripts)
    fuser.sweep(fuser.into_reader, backwards=True)
    fuser.sweep(fuser.take_readers)
    fuser.sweep(partial(fuser.into_subscripts, may_split=True))
    fuser.sweep(partial(fuser.into_reader, into_reductions=True), backwards=True)
    return with_graphs(model, fuser.build, (fuser.graphs[place] for place in sorted(fuser.graphs)))


class _Fuser:
    """The graphs by their places in the program, and who reads and writes each array."""

    def __init__(self, model: Model) -> None:
        self.build = builder_for(model.program)
        self.graphs: dict[int, Graph] = {}
        self._temporaries = set(model.program.temporaries)
        self._readers: dict[Array, set[int]] = defaultdict(set)
        self._writers: dict[Array, set[int]] = defaultdict(set)
        for place, graph in enumerate(model.program.graphs):
            self._put(place, graph)

    def sweep(self, rule: Callable[[int], None], backwards: bool = False) -> None:
        for place in sorted(self.graphs, reverse=backwards):
            if place in self.graphs:
                rule(place)

    def into_subscripts(self, place: int, may_split: bool = False) -> None:
        """A graph that only moves elements becomes subscripts in all its readers."""
        source, array = self.graphs[place], self._sole_temporary(place)
        if not array or source.serial or not _is_free(source.stores[0].value) or not self._readers[array]:
            return
        for later in sorted(self._readers[array]):
            reader = self.graphs[later]
            reader = split_to_match(self.build, reader, source.stores[0].access) if may_split else reader
            if self._may_delay(place, later) and (joined := self._inlined(source, reader)):
                self._put(later, joined)
        if not self._readers[array]:
            self._put(place, None)

    def into_reader(self, place: int, into_reductions: bool = False) -> None:
        """A graph with one reader is computed there: chains, the ends of reductions, and their beginnings."""
        source, array = self.graphs[place], self._sole_temporary(place)
        if not array or len(self._readers[array]) != 1:
            return
        (later,) = self._readers[array]
        reader = self.graphs[later]
        if reader.serial and (source.serial or not into_reductions):
            return
        if reader.serial:
            reader = split_to_match(self.build, reader, source.stores[0].access)
        reads = _reads_of(array, reader)
        once = len(reads) == 1 and visits_once(reads[0].access, reader.axes)
        once &= (points(reader.axes) or 0) <= (points(source.parallel) or math.inf)  # or it would compute padding
        if once and self._may_delay(place, later) and (joined := self._inlined(source, reader)) and _is_small(joined):
            self._put(later, joined)
            self._put(place, None)

    def take_readers(self, place: int) -> None:
        """Element-wise readers move into the graph, which may have other readers, and may store in any order."""
        while self._take_a_reader(place):
            pass

    def _take_a_reader(self, place: int) -> bool:
        graph = self.graphs[place]
        pairs = [(later, store) for store in graph.stores for later in self._readers[store.access.array]]
        for later, store in sorted(pairs, key=lambda pair: pair[0]):
            if later > place and (joined := self._appended(place, store, later)):
                self._put(later, None)
                dead = {array for array in arrays_written(graph) if not self._readers[array]} & self._temporaries
                stores = tuple(each for each in joined.stores if each.access.array not in dead)
                self._put(place, replace(joined, stores=stores))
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
        return reader if _host_can_address(reader) else None

    def _appended(self, place: int, store: Store, later: int) -> Graph | None:
        """The graph at `place`, doing also the work of the later one, which reads what `store` writes."""
        graph, reader, array = self.graphs[place], self.graphs[later], store.access.array
        reads = _reads_of(array, reader)
        size = points(array.shape) if array.rank == len(array.shape) else None
        whole = size is not None and size == points(graph.parallel)
        if not (whole and self._is_only_store(place, store)) or reader.serial or len(reads) != 1:
            return None
        if (point := solve(reads[0].access, reader.parallel, store.access)) is None:
            return None
        overtaken = range(place, later)
        if self._any_in(self._writers, arrays_read(reader) - {array}, range(place, later + 1)):
            return None
        if any(self._any_in(users, arrays_written(reader), overtaken) for users in (self._readers, self._writers)):
            return None
        there = moved(self.build, reader, point, graph.parallel, ())
        there = rewrite(self.build, there, dict.fromkeys(_reads_of(array, there), store.value))
        joined = replace(graph, stores=graph.stores + there.stores)
        return joined if _host_can_address(joined) and _is_small(joined) else None

    def _sole_temporary(self, place: int) -> Array | None:
        """The array, if all that the graph does is to give a temporary its values."""
        match self.graphs[place].stores:
            case [store] if store.access.array in self._temporaries and self._is_only_store(place, store):
                return store.access.array
        return None

    def _is_only_store(self, place: int, store: Store) -> bool:
        graph, array = self.graphs[place], store.access.array
        plain = store.guard is self.build.true and not store.combiner and not graph.is_in_loop(store)
        alone = self._writers[array] == {place} and sum(each.access.array is array for each in graph.stores) == 1
        return plain and alone and all(later > place for later in self._readers[array])

    def _may_delay(self, place: int, later: int) -> bool:
        """Whether the graph would still find its operands as they were, even partway through the later one."""
        return not self._any_in(self._writers, arrays_read(self.graphs[place]), range(place, later + 1))

    @staticmethod
    def _any_in(users: dict[Array, set[int]], arrays: Iterable[Array], places: range) -> bool:
        return any(place in places for array in arrays for place in users[array])

    def _put(self, place: int, graph: Graph | None) -> None:
        old = self.graphs.pop(place, None)
        for users, arrays in ((self._readers, arrays_read), (self._writers, arrays_written)):
            for array in arrays(old) if old else ():
                users[array].discard(place)
            for array in arrays(graph) if graph else ():
                users[array].add(place)
        if graph:
            self.graphs[place] = graph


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


def _host_can_address(graph: Graph) -> bool:
    written = arrays_written(graph)
    return all(is_addressable(node, written) for node in [*subscript_atoms(graph), *(s.guard for s in graph.stores)])
