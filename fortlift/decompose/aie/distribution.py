"""Distributes a loop whose code would need a pipeline into several, each with some of its results.

A pipeline passes every operand from core to core, so its tiles are small and its DMA tasks many.
"""

from dataclasses import replace

from fortlift.decompose.aie.cuts import Operations
from fortlift.decompose.aie.plan import Choices, Costs
from fortlift.decompose.aie.search import Decomposition, decompose
from fortlift.diagnostics import KeepOnCpu
from fortlift.tensor.addressing import all_reads
from fortlift.tensor.graph import Graph, Store

LEAST_GAIN = 2  # times, since on a small grid each further design costs more than it saves


def distribute(graph: Graph, choices: Choices, costs: Costs) -> list[tuple[Graph, Decomposition]]:
    """The graphs to run in turn, with their plans. It is the graph itself unless its parts are clearly faster."""
    whole = decompose(graph, choices, costs)
    if len(whole.plan.stages) > 1 and choices.strategy == "auto" and _has_independent_results(graph):
        try:
            parts = [(part, decompose(part, choices, costs)) for part in _parts(graph, choices, costs)]
        except KeepOnCpu:
            return [(graph, whole)]
        rates = choices.device.rates
        changes = (len(parts) - 1) * (rates.reconfiguration + rates.launch)
        if LEAST_GAIN * (changes + sum(each.cycles(each.plan) for _, each in parts)) <= whole.cycles(whole.plan):
            return parts
    return [(graph, whole)]


def _has_independent_results(graph: Graph) -> bool:
    """Whether each store is to an array of its own, which nothing in the graph reads."""
    written = {store.access.array for store in graph.stores}
    read = {node.access.array for node in all_reads(graph)}
    return not graph.serial and len(written) == len(graph.stores) > 1 and written.isdisjoint(read)


def _parts(graph: Graph, choices: Choices, costs: Costs) -> list[Graph]:
    """Neighbours in the text tend to share operands, so each store joins the one before it while they fit a core."""
    groups: list[tuple[Store, ...]] = []
    for store in graph.stores:
        if groups and Operations(replace(graph, stores=(*groups[-1], store)), costs, choices).fits_one_core:
            groups[-1] += (store,)
        else:
            groups.append((store,))
    return [replace(graph, stores=group) for group in groups]
