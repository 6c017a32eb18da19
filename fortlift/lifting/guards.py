"""What is left for the host to check at run time: bounds, overlapping variables, and the pairs that isl doubted."""

from dataclasses import replace

from fortlift.diagnostics import KeepOnCpu
from fortlift.lifting.classify import Verdict
from fortlift.ops import READS
from fortlift.tensor.addressing import all_reads, is_addressable, subscript_atoms
from fortlift.tensor.builder import Builder
from fortlift.tensor.graph import Access, Array, Doubt, Footprint, Graph, walk


def guards(
    build: Builder, graphs: list[Graph], verdict: Verdict, results: frozenset[Array]
) -> tuple[tuple[Footprint, ...], tuple[Doubt, ...]]:
    """`results` are the reductions and last values, which may be written anywhere."""
    stored = dict.fromkeys(store.access.array for graph in graphs for store in graph.stores)
    written = {each.access.array for each in verdict.footprints if each.writes} | results | set(stored)
    ordered = read_in_order(graphs)

    def anywhere(array: Array, writes: bool) -> Footprint:
        return Footprint(Access(array), build.true, (), writes, certain=False, order=-1)

    def for_the_host(footprint: Footprint) -> Footprint:
        if all(is_addressable(atom, written) for atom in footprint.access.atoms):
            return footprint if footprint.writes or footprint.access.array in ordered else replace(footprint, order=-1)
        return anywhere(footprint.access.array, footprint.writes)

    doubts = []
    for pair in verdict.doubted:
        write, other = map(for_the_host, pair)
        if not (write.access.subscripts and other.access.subscripts):
            raise KeepOnCpu(
                f"which elements of {write.access.array.shown} it touches depends on values that it computes, so two "
                "iterations might meet; if the subscripts need nothing that the loop stores, work them out before it"
            )
        shared = (axis for axis in write.axes if axis in other.axes and axis not in verdict.serial)
        doubts.append(Doubt(write, other, tuple(shared)))
    whole = [anywhere(array, writes=True) for array in stored if array in results]
    # A store after a serial loop happens even if that has no iterations.
    late = [
        Footprint(store.access, store.guard, store.axes, writes=True, certain=False, order=-1)
        for graph in graphs
        for store in graph.stores
        if store.axes != graph.axes and store.access.array.variable and store.access.array not in results
    ]
    return tuple(dict.fromkeys([*map(for_the_host, (*verdict.footprints, *late)), *whole])), tuple(doubts)


def read_in_order(graphs: list[Graph]) -> set[Array]:
    """The arrays that an iteration is sure to read before it stores. The host reads its tables again as it scatters."""
    if len(graphs) != 1 or graphs[0].serial:
        return set()
    (graph,) = graphs
    for_addresses = walk([*subscript_atoms(graph), *(store.guard for store in graph.stores)], through_subscripts=True)
    return {read.access.array for read in all_reads(graph)} - {n.access.array for n in for_addresses if n.op in READS}
