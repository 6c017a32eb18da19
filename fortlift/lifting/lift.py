"""From a loop nest to a program of tensor graphs."""

from contextlib import suppress
from dataclasses import replace
from functools import partial

from fortlift.diagnostics import KeepOnCpu, Sequential
from fortlift.frontend.nest import Nest, Reduction, Variable
from fortlift.lifting import doubles
from fortlift.lifting.aliases import in_two_versions
from fortlift.lifting.bins import by_size
from fortlift.lifting.classify import classify, live_nodes
from fortlift.lifting.execute import execute
from fortlift.lifting.guards import guards
from fortlift.lifting.interchange import interchanged
from fortlift.lifting.levels import by_counter, graphs_of
from fortlift.lifting.recurrence import carry_recurrences
from fortlift.lifting.subscripts import compute_subscripts_first
from fortlift.lifting.trace import Trace
from fortlift.lifting.uncounted import repeated
from fortlift.lifting.unnamed_reductions import guessed_reductions
from fortlift.ops import Op, Type
from fortlift.tensor.builder import Builder
from fortlift.tensor.graph import Program
from fortlift.tensor.passes.dead_code import without_dead_stores
from fortlift.tensor.passes.editing import arrays_used
from fortlift.tensor.verify import verify


def lift(nest: Nest, real8: str = "host") -> Program:
    """Raises KeepOnCpu where the graphs cannot be shown to mean what the nest does."""
    if nest.aliases:
        with suppress(KeepOnCpu):  # as one version, it still serves the runs in which nothing overlaps
            return lift(in_two_versions(nest), real8)
    refusal = None
    for guess in guessed_reductions(nest):
        live_out = nest.live_out - {each.variable for each in guess}
        try:
            program = _lift(replace(nest, reductions=nest.reductions + guess, live_out=live_out), real8)
        except KeepOnCpu as reason:  # the loop may use them for more than reducing
            refusal = reason if nest.may_reduce and not isinstance(reason, doubles.NeedsDoubles) else None
            continue
        doubted = {doubt.write.access.array.variable for doubt in program.doubts}
        if doubted.isdisjoint(each.variable for each in nest.may_reduce):
            return program
    try:
        return _lift(nest, real8)
    except doubles.NeedsDoubles:
        raise doubles.refusal(nest) from None
    except KeepOnCpu as reason:
        raise refusal or reason from None


def _lift(nest: Nest, real8: str) -> Program:
    """Where the host cannot combine the terms of a large array, a guard sees to it that the array is small."""
    if any(each.may_be_large for each in nest.reductions):
        with suppress(KeepOnCpu):
            return _program(nest, real8)
    small = tuple(replace(each, may_be_large=False) for each in nest.reductions)
    return _program(replace(nest, reductions=small), real8)


def _program(nest: Nest, real8: str) -> Program:
    build = Builder()
    trace = execute(build, nest, real8)
    try:
        return _of_trace(build, nest, trace, real8)
    except Sequential:
        with suppress(KeepOnCpu):
            if turned := interchanged(build, trace):
                return _of_trace(build, nest, turned, real8)
        raise


def _of_trace(build: Builder, nest: Nest, trace: Trace, real8: str) -> Program:
    verdict = classify(build, trace, partial(_reduces, nest, real8))
    graphs = []
    for graph in graphs_of(build, trace, verdict, nest.position):
        if uncounted := next((loop for loop in trace.loops if loop.left and loop.axis in graph.serial), None):
            graphs += repeated(build, graph, uncounted, nest.position)
        else:
            graphs.append(carry_recurrences(build, graph, trace.results, nest.position))
    graphs = without_dead_stores(graphs)  # or a private array that nothing reads could keep the nest on the CPU
    graphs = [each for graph in graphs for each in by_size(build, graph)]
    graphs = [each for graph in graphs for each in compute_subscripts_first(build, graph, nest.position)]

    program = Program(nest.position, (), (), tuple(graphs), *guards(build, graphs, verdict, trace.results), build.names)
    program = replace(program, graphs=tuple(by_counter(build, graphs)), assumptions=trace.assumptions)
    arrays = arrays_used(program)
    arguments, temporaries = (tuple(each for each in arrays if bool(each.variable) is own) for own in (True, False))
    program = replace(program, arguments=arguments, temporaries=temporaries)
    verify(program)
    return program


def _reduces(nest: Nest, real8: str, variable: Variable) -> bool:
    """Tries each operator, so that a remark suggests a reduction clause only where one fits."""
    bitwise = () if variable.type.is_real else (Op.AND, Op.OR, Op.XOR)
    for op in (*bitwise, *(() if variable.type is Type.BOOL else (Op.ADD, Op.MUL, Op.MIN, Op.MAX))):
        reduced = replace(nest, reductions=(*nest.reductions, Reduction(variable, op)))
        with suppress(KeepOnCpu):
            trace = execute(Builder(), reduced, real8)
            live_nodes(trace)
            stores = (store for span in trace.spans for store in span.stores)
            return any(store.combiner and store.access.array.variable == variable for store in stores)
    return False
