"""Has the host repeat a graph, in place of a serial loop that a core cannot run. Temporaries hold what is carried."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace

from fortlift.diagnostics import Position
from fortlift.ops import Op, Type
from fortlift.tensor import index
from fortlift.tensor.builder import Builder
from fortlift.tensor.graph import Access, Array, Axis, Carry, Cell, Graph, Node, Rounds, Store, walk
from fortlift.tensor.passes.editing import builder_on
from fortlift.tensor.rewrite import rewrite


def stretches(graphs: Sequence[Graph]) -> Iterator[tuple[Rounds | None, list[Graph]]]:
    """The graphs in their order, with those together that are repeated together."""
    return ((rounds, list(group)) for rounds, group in itertools.groupby(graphs, lambda graph: graph.rounds))


def spill(build: Builder, node: Node, axes: tuple[Axis, ...], name: str, position: Position) -> Store:
    """A store of a value to a new temporary."""
    shape = axes[::-1]
    subscripts = tuple(index.of(build.iota(axis)) for axis in shape)
    return Store(Access(Array(name, node.type, len(shape), shape=shape), subscripts), node, build.true, axes, position)


def first_states(build: Builder, graph: Graph) -> dict[Carry, Store]:
    """Stores each carry's initial value where the rounds will keep it."""
    states = {}
    for carry in graph.carries:
        assert isinstance(carry.value.detail, Cell)
        states[carry] = spill(build, carry.initial, graph.parallel, carry.value.detail.name, graph.stores[0].position)
    return states


def one_iteration(build: Builder, graph: Graph, states: dict[Carry, Store], iteration: Sequence[Node]) -> Graph:
    """One iteration of the serial loops, from state to state, with the stores that it makes."""
    stores = [replace(store, axes=graph.parallel) for store in graph.stores if graph.is_in_loop(store)]
    stores += [replace(state, value=carry.next) for carry, state in states.items()]
    new = {carry.value: build.read(state.access) for carry, state in states.items()}
    new |= zip(map(build.iota, graph.serial), iteration, strict=True)
    return rewrite(build, Graph(graph.parallel, (), (), tuple(stores)), new)


def after_the_rounds(build: Builder, graph: Graph, states: dict[Carry, Store]) -> Graph:
    stores = tuple(store for store in graph.stores if not graph.is_in_loop(store))
    finals = {carry.final: build.read(state.access) for carry, state in states.items()}
    return rewrite(build, Graph(graph.parallel, (), (), stores), finals)


def in_rounds(graph: Graph) -> list[Graph] | None:
    """Graphs with no serial axes that do the same, with a round for each iteration of those.

    The graph must be as lifted: only then does no iteration read from memory what an earlier one stored.
    """
    in_loop = walk(store.value for store in graph.stores if graph.is_in_loop(store))
    is_ragged = any(axis.varies_along.intersection(graph.serial) for axis in graph.parallel)
    if not graph.serial or graph.rounds or is_ragged or any(node.op is Op.FINAL for node in in_loop):
        return None
    build = builder_on(graph)
    counters = tuple(Array(f"{axis.name}_round", Type.I32, 0) for axis in graph.serial)
    states = first_states(build, graph)
    step = one_iteration(build, graph, states, [build.read(Access(counter)) for counter in counters])
    graphs = (
        Graph(graph.parallel, (), (), tuple(states.values())),
        replace(step, rounds=Rounds(graph.serial, counters)),
        after_the_rounds(build, graph, states),
    )
    return [each for each in graphs if each.stores]
