"""Removes what no result depends on: stores, carried values, graphs, temporaries and constants."""

from dataclasses import replace

from fortlift.tensor.graph import Access, Array, ArrayBound, Graph
from fortlift.tensor.model import Model
from fortlift.tensor.passes.editing import all_nodes, arrays_read, without_unused_carries


def eliminate_dead_code(model: Model) -> Model:
    program = model.program
    needed: set[Array] = set(program.arguments)
    graphs: list[Graph] = []
    for graph in reversed(program.graphs):
        if stores := tuple(store for store in graph.stores if store.access.array in needed):
            graphs.append(without_unused_carries(replace(graph, stores=stores)))
            needed |= arrays_read(graphs[-1])
    program = replace(program, graphs=tuple(reversed(graphs)))

    used = {node.detail.array for node in all_nodes(program) if isinstance(node.detail, Access | ArrayBound)}
    used |= program.written | {footprint.access.array for footprint in program.footprints}
    arguments = tuple(array for array in program.arguments if array in used or array not in model.constants)
    temporaries = tuple(array for array in program.temporaries if array in used)
    constants = {array: values for array, values in model.constants.items() if array in used}
    return replace(model, program=replace(program, arguments=arguments, temporaries=temporaries), constants=constants)
