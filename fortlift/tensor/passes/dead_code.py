"""Removes what no result depends on: stores, carried values, graphs, temporaries and constants."""

from collections.abc import Sequence
from dataclasses import replace

from fortlift.tensor.addressing import arrays_read
from fortlift.tensor.graph import Array, Graph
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
    read: set[Array] = set()
    kept = []
    for graph in reversed(graphs):
        if stores := tuple(each for each in graph.stores if each.access.array.variable or each.access.array in read):
            kept.append(without_unused_carries(replace(graph, stores=stores)))
            read |= arrays_read(kept[-1])
    return kept[::-1]
