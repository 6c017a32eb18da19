"""Removes what no result depends on: stores, carried values, graphs, temporaries and constants."""

from collections.abc import Sequence
from dataclasses import replace

from fortlift.ops import READS
from fortlift.tensor.addressing import arrays_read
from fortlift.tensor.graph import Array, Graph, walk
from fortlift.tensor.model import Model
from fortlift.tensor.passes.editing import arrays_used, without_unused_carries


def eliminate_dead_code(model: Model) -> Model:
    program = replace(model.program, graphs=tuple(without_dead_stores(model.program.graphs)))
    used = set(arrays_used(program))
    arguments = tuple(array for array in program.arguments if array in used or array not in model.constants)
    temporaries = tuple(array for array in program.temporaries if array in used)
    constants = {array: values for array, values in model.constants.items() if array in used}
    return replace(model, program=replace(program, arguments=arguments, temporaries=temporaries), constants=constants)


def without_dead_stores(graphs: Sequence[Graph]) -> list[Graph]:
    # What one round stores, the next may read, or the host.
    read: set[Array] = {array for graph in graphs if graph.rounds for array in arrays_read(graph)}
    tests = (graph.rounds.unfinished for graph in graphs if graph.rounds and graph.rounds.unfinished)
    read |= {node.access.array for node in walk(tests) if node.op in READS}
    kept = []
    for graph in reversed(graphs):
        if stores := tuple(each for each in graph.stores if each.access.array.variable or each.access.array in read):
            kept.append(without_unused_carries(replace(graph, stores=stores)))
            read |= arrays_read(kept[-1])
    return kept[::-1]
