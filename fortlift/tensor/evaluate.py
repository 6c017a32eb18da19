"""Runs a program of tensor graphs with NumPy. This is what the graphs mean. The compiler runs it only on constants."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fortlift.ops import DTYPES, READS, Op, Values
from fortlift.tensor.graph import Access, Array, ArrayBound, Axis, Graph, Index, Node, Program, Rounds, Store, walk
from fortlift.tensor.rounds import stretches


@dataclass(frozen=True)
class Argument:
    """A variable's elements, indexed in Fortran's order: `a(i, j)` is `values[i - lower[0], j - lower[1]]`."""

    values: Values
    lower: tuple[int, ...] = ()


def evaluate(program: Program, arguments: Mapping[str, Argument]) -> dict[str, Values]:
    """The final values of the variables that the program writes, by name. The arguments are left as they are."""
    memory: dict[Array, Argument] = {}
    for array in program.arguments:
        given = arguments[array.name]
        if not np.ndim(given.values) == len(given.lower) == array.rank:
            raise ValueError(f"{array.name} needs {array.rank} dimensions, and a lower bound for each")
        memory[array] = Argument(np.array(given.values, DTYPES[(array.variable or array).type]), given.lower)
    with np.errstate(all="ignore"):
        for array in program.temporaries:
            shape = [_extent(axis, memory) for axis in array.shape]
            memory[array] = Argument(np.zeros(shape, DTYPES[array.type]), (0,) * array.rank)
        for rounds, graphs in stretches(program.graphs):
            for _ in _each_round(rounds, memory):
                for graph in graphs:
                    _run(graph, memory)
    return {array.name: memory[array].values for array in program.arguments if array in program.written}


@dataclass(frozen=True)
class _Points:
    """A box of iterations. A value has a NumPy dimension for each axis that is not held at one iteration."""

    memory: Mapping[Array, Argument]
    iotas: Mapping[Axis, Values]
    known: dict[Node, Values] = field(default_factory=dict)

    def value(self, root: Node) -> Values:
        if root not in self.known:
            for node in walk([root], through_subscripts=True):
                if node not in self.known:
                    self.known[node] = np.asarray(self._compute(node)).astype(DTYPES[node.type], copy=False)
        return self.known[root]

    def _compute(self, node: Node) -> Any:
        if node.op in READS:
            values = self.memory[node.access.array].values
            places, inside = self.locate(node.access)
            return values[tuple(np.where(inside, place, 0) for place in places)] if values.size else 0
        if isinstance(bound := node.detail, ArrayBound):
            array = self.memory[bound.array]
            lower, extent = array.lower[bound.dimension], array.values.shape[bound.dimension]
            return lower + extent - 1 if bound.upper else lower
        if node.op is Op.IOTA:
            return self.iotas[node.axis]
        if node.op is Op.SPLAT:
            return node.detail
        return node.op.row.evaluate(*(self.known[arg] for arg in node.args))

    def subscript(self, index: Index) -> Any:
        total: Any = index.constant
        for factors, coefficient in index.terms:
            total = total + coefficient * math.prod(self.value(factor).astype(np.int64) for factor in factors)
        return total

    def locate(self, access: Access) -> tuple[list[Values], Any]:
        """The elements' places, counted from 0, and whether each lies inside the array."""
        array = self.memory[access.array]
        places = [self.subscript(each) - lower for each, lower in zip(access.subscripts, array.lower, strict=True)]
        inside: Any = True
        for place, size in zip(places, array.values.shape, strict=True):
            inside = inside & (place >= 0) & (place < size)
        return places, inside

    def prepare(self, store: Store) -> tuple[Values, Values]:
        """The flat positions that a store writes, and its values for them."""
        places, inside = self.locate(store.access)
        position: Any = 0
        for place, size in zip(places, self.memory[store.access.array].values.shape, strict=True):
            position = position * size + place
        happens, position, value, *_ = np.broadcast_arrays(
            self.value(store.guard) & inside, position, self.value(store.value), *self.iotas.values()
        )
        return position[happens], value[happens]


def _iotas(axes: Iterable[Axis], memory: Mapping[Array, Argument]) -> dict[Axis, Values]:
    extents = {axis: _extent(axis, memory) for axis in axes}
    ranges = [np.arange(extent if all(extents.values()) else 0) for extent in extents.values()]
    return dict(zip(extents, np.ix_(*ranges), strict=True))


def _extent(axis: Axis, memory: Mapping[Array, Argument]) -> int:
    points = _Points(memory, _iotas(axis.varies_along, memory))
    start, stop, step = (points.value(node).astype(np.int64) for node in axis.bounds)
    return int(np.max((stop - start + step) // step, initial=0))


def _each_round(rounds: Rounds | None, memory: Mapping[Array, Argument]) -> Iterator[None]:
    if rounds is None:
        yield
    elif rounds.unfinished:
        while _Points(memory, _iotas(rounds.axes, memory)).value(rounds.unfinished).any():
            yield
    else:
        for point in np.ndindex(*(_extent(axis, memory) for axis in rounds.axes)):
            for counter, iteration in zip(rounds.counters, point, strict=True):
                memory[counter].values[()] = iteration
            yield


def _run(graph: Graph, memory: Mapping[Array, Argument]) -> None:
    iotas = _iotas(graph.parallel, memory)
    writes: list[list[tuple[Values, Values]]] = [[] for _ in graph.stores]

    def walk_serial_axes(finals: Mapping[Node, Values], visit: Callable[[_Points], None]) -> dict[Node, Values]:
        start = _Points(memory, iotas)
        carried = {carry.value: start.value(carry.initial) for carry in graph.carries}
        for point in np.ndindex(*(_extent(axis, memory) for axis in graph.serial)):
            held = dict(zip(graph.serial, map(np.asarray, point), strict=True))
            points = _Points(memory, iotas | held, {**finals, **carried})
            visit(points)
            carried = {carry.value: points.value(carry.next) for carry in graph.carries}
        return {carry.final: carried[carry.value] for carry in graph.carries}

    def note_stores(points: _Points) -> None:
        for store, batches in zip(graph.stores, writes, strict=True):
            if len(store.axes) == len(points.iotas):
                batches.append(points.prepare(store))

    # A store inside the serial loop may use a final value, so those are found first.
    finals = walk_serial_axes({}, lambda _: None) if graph.carries else {}
    if any(map(graph.is_in_loop, graph.stores)):
        walk_serial_axes(finals, note_stores)
    note_stores(_Points(memory, iotas, finals))
    for store, batches in zip(graph.stores, writes, strict=True):
        elements = memory[store.access.array].values
        for positions, values in batches:
            if store.combiner:
                # Only the elements that are written take the device's type, which may be narrower.
                positions, slots = np.unique(positions, return_inverse=True)
                totals = elements.flat[positions].astype(values.dtype)
                combine = store.combiner.row.evaluate
                assert isinstance(combine, np.ufunc)
                combine.at(totals, slots, values)
                values = totals
            elements.flat[positions] = values
