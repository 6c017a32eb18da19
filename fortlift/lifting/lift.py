"""From a loop nest to a program of tensor graphs."""

from contextlib import suppress
from dataclasses import replace

from fortlift.diagnostics import KeepOnCpu
from fortlift.frontend.nest import Nest
from fortlift.lifting.classify import Verdict, classify
from fortlift.lifting.distribute import distribute
from fortlift.lifting.execute import execute
from fortlift.lifting.fuse import fuse
from fortlift.lifting.recurrence import carry_recurrences
from fortlift.lifting.reductions import unnamed_reductions
from fortlift.lifting.subscripts import compute_subscripts_first
from fortlift.tensor.addressing import all_reads, all_roots, is_addressable, subscript_atoms
from fortlift.tensor.builder import Builder
from fortlift.tensor.graph import Access, Array, ArrayBound, Doubt, Footprint, Graph, Program, walk
from fortlift.tensor.ops import READS
from fortlift.tensor.verify import verify


def lift(nest: Nest, real8: str = "host") -> Program:
    """Raises KeepOnCpu where the graphs cannot be shown to mean what the nest does."""
    if unnamed := unnamed_reductions(nest):
        live_out = nest.live_out - {each.variable for each in unnamed}
        with suppress(KeepOnCpu):  # the loop may use them for more than reducing
            return _lift(replace(nest, reductions=nest.reductions + unnamed, live_out=live_out), real8)
    return _lift(nest, real8)


def _lift(nest: Nest, real8: str) -> Program:
    build = Builder()
    trace = execute(build, nest, real8)
    verdict = classify(build, trace)
    graphs = distribute(build, trace, verdict, nest.position)
    graphs = [carry_recurrences(build, graph, trace.results) for graph in graphs]
    graphs = fuse(build, graphs)  # after recurrences, whose first and last values it can then forward
    graphs = [each for graph in graphs for each in compute_subscripts_first(build, graph, nest.position)]

    footprints, doubts = _guards(build, graphs, verdict, trace.results)
    arrays = _arrays(graphs, footprints)
    arguments = tuple(array for array in arrays if array.variable)
    temporaries = tuple(array for array in arrays if not array.variable)
    program = Program(nest.position, arguments, temporaries, tuple(graphs), footprints, doubts, build.names)
    verify(program)
    return program


def _guards(
    build: Builder, graphs: list[Graph], verdict: Verdict, results: frozenset[Array]
) -> tuple[tuple[Footprint, ...], tuple[Doubt, ...]]:
    """What is left to check at run time: bounds, overlapping variables, and the pairs that isl doubted."""
    stored = dict.fromkeys(store.access.array for graph in graphs for store in graph.stores)
    written = {each.access.array for each in verdict.footprints if each.writes} | results | set(stored)
    ordered = _read_in_order(graphs)

    def for_the_host(footprint: Footprint) -> Footprint:
        if all(is_addressable(atom, written) for atom in footprint.access.atoms):
            return footprint if footprint.writes or footprint.access.array in ordered else replace(footprint, order=-1)
        return Footprint(Access(footprint.access.array), build.true, (), footprint.writes, certain=False, order=-1)

    doubts = []
    for pair in verdict.doubted:
        write, other = map(for_the_host, pair)
        if not (write.access.subscripts and other.access.subscripts):
            raise KeepOnCpu(
                f"which elements of {write.access.array.name} it touches depends on values that it computes, so two "
                "iterations might meet; work out the subscripts in a loop of their own"
            )
        shared = (axis for axis in write.axes if axis in other.axes and axis not in verdict.serial)
        doubts.append(Doubt(write, other, tuple(shared)))
    whole = [Footprint(Access(array), build.true, (), True, False, -1) for array in stored if array in results]
    # A store after a serial loop happens even if that has no iterations.
    late = [
        Footprint(store.access, store.guard, store.axes, writes=True, certain=False, order=-1)
        for graph in graphs
        for store in graph.stores
        if store.axes != graph.axes and store.access.array.variable and store.access.array not in results
    ]
    return tuple(dict.fromkeys([*map(for_the_host, (*verdict.footprints, *late)), *whole])), tuple(doubts)


def _read_in_order(graphs: list[Graph]) -> set[Array]:
    """The arrays that an iteration is sure to read before it stores. The host reads its tables again as it scatters."""
    if len(graphs) != 1 or graphs[0].serial:
        return set()
    (graph,) = graphs
    for_addresses = walk([*subscript_atoms(graph), *(store.guard for store in graph.stores)], through_subscripts=True)
    return {read.access.array for read in all_reads(graph)} - {n.access.array for n in for_addresses if n.op in READS}


def _arrays(graphs: list[Graph], footprints: tuple[Footprint, ...]) -> list[Array]:
    arrays = dict.fromkeys(footprint.access.array for footprint in footprints)
    arrays |= dict.fromkeys(store.access.array for graph in graphs for store in graph.stores)
    axes = [axis for array in arrays for axis in array.shape] + [axis for each in footprints for axis in each.axes]
    roots = [node for graph in graphs for node in all_roots(graph)]
    roots += [node for axis in axes for node in (axis.start, axis.stop, axis.step)]
    roots += [node for each in footprints for node in (each.guard, *each.access.atoms)]
    for node in walk(roots, through_subscripts=True):
        if isinstance(node.detail, Access | ArrayBound):
            arrays[node.detail.array] = None
    return list(arrays)
