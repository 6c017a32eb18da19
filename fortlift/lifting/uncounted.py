"""Turns the graph of a loop with no count into one that the host repeats until every lane has left the loop."""

from dataclasses import replace

from fortlift.diagnostics import KeepOnCpu, Position
from fortlift.lifting.trace import TracedLoop
from fortlift.ops import Op, Type
from fortlift.tensor.addressing import subscript_atoms
from fortlift.tensor.builder import Builder
from fortlift.tensor.graph import Graph, Rounds, walk
from fortlift.tensor.rounds import after_the_rounds, first_states, one_iteration

# A round costs a launch, and the last one runs to its end in every lane.
ITERATIONS_IN_A_ROUND = 16


def repeated(build: Builder, graph: Graph, loop: TracedLoop, nest: Position) -> list[Graph]:
    """A lane that has left the loop keeps its values, so further iterations do no harm."""
    assert loop.left
    if graph.serial != (loop.axis,) or graph.parallel != loop.outer:
        raise KeepOnCpu(
            f"the loop at {loop.position.seen_from(nest)} has no count, and another loop holds it and runs in order, "
            "or lies in it; give it a count that it cannot reach, and leave it with EXIT"
        )
    states = first_states(build, graph)
    if _needs_host_between_iterations(graph):
        step = one_iteration(build, graph, states, [build.splat(ITERATIONS_IN_A_ROUND - 1, Type.I32)])
    else:
        carries = tuple(replace(carry, initial=build.read(state.access)) for carry, state in states.items())
        stores = [store for store in graph.stores if graph.is_in_loop(store)]
        stores += [replace(state, value=carry.final) for carry, state in states.items()]
        step = replace(graph, carries=carries, stores=tuple(stores))
    stored = {carry.final: build.read(state.access) for carry, state in states.items()}
    unfinished = build.both(
        loop.in_range or build.true, build.negation(build.substitute([loop.left], stored)[loop.left])
    )
    return [
        Graph(graph.parallel, (), (), tuple(states.values())),
        replace(step, rounds=Rounds(graph.parallel, unfinished=unfinished)),
        after_the_rounds(build, graph, states),
    ]


def _needs_host_between_iterations(graph: Graph) -> bool:
    """Whether an iteration may read what one before it stored, or has subscripts that depend on those before it."""
    if any(graph.is_in_loop(store) and not store.combiner for store in graph.stores):
        return True
    return any(node.op is Op.CARRY for node in walk(subscript_atoms(graph), through_subscripts=True))
