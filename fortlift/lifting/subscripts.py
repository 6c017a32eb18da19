"""Moves a subscript that needs the loop's arithmetic, as in `table(int(x(i) / dx))`, into a graph of its own.

The device works out such subscripts first, and the host then gathers by them.
"""

from fortlift.diagnostics import KeepOnCpu, Position
from fortlift.tensor.addressing import is_addressable, subscript_atoms
from fortlift.tensor.builder import Builder
from fortlift.tensor.graph import Cell, Graph, walk
from fortlift.tensor.rewrite import rewrite
from fortlift.tensor.rounds import spill


def compute_subscripts_first(build: Builder, graph: Graph, position: Position) -> list[Graph]:
    written = {store.access.array for store in graph.stores}
    hard = [atom for atom in subscript_atoms(graph) if not is_addressable(atom, written)]
    if not hard:
        return [graph]
    for node in walk(hard, through_subscripts=True):
        if isinstance(node.detail, Cell):
            raise KeepOnCpu(
                f"a subscript depends on {node.detail.shown}, which an inner loop changes as it goes; "
                "if the subscripts can be known before the loop, work them out there, into an array"
            )
    needed = {axis for atom in hard for axis in atom.axes}
    for axis in reversed(graph.axes):
        if axis in needed:
            needed |= axis.varies_along
    axes = tuple(axis for axis in graph.axes if axis in needed)
    stores = tuple(spill(build, atom, axes, "subscript", position) for atom in hard)
    stored = {store.value: build.read(store.access) for store in stores}
    return [
        *compute_subscripts_first(build, Graph(axes, (), (), stores, rounds=graph.rounds), position),
        rewrite(build, graph, stored),
    ]
