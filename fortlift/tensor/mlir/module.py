"""The module, with a function for each loop nest."""

import textwrap
from collections.abc import Sequence
from dataclasses import replace

from fortlift.ops import Op, Type
from fortlift.tensor.graph import Array, Graph, Program, Rounds, Store
from fortlift.tensor.mlir.carries import carry_out
from fortlift.tensor.mlir.elementwise import apply
from fortlift.tensor.mlir.scope import GraphScope, tensor_of
from fortlift.tensor.mlir.space import Space, Value
from fortlift.tensor.mlir.stores import perform
from fortlift.tensor.mlir.text import MlirBlock, SsaNames, commas
from fortlift.tensor.rounds import stretches

HEADER = """\
// One function for each loop nest.
//
// Arguments: the nest's variables. A scalar is a tensor of rank 0. An array has its dimensions reversed, so that
//   memory order is Fortran's, and its lower bounds follow it: a(i, j) is %a[j - %a.lower2, i - %a.lower1].
// Results: the variables that the nest writes, whole, in the order of the arguments.
// The caller makes sure that no written variable overlaps another, and that iterations whose subscripts are known
//   only at run time are independent.
"""


def export(programs: Sequence[tuple[str, Program]]) -> str:
    """One MLIR module. A function keeps its given name, unless MLIR forbids that or it is taken."""
    names = SsaNames()
    functions = "\n\n".join(_function(names.fresh(name or "loop"), program) for name, program in programs)
    return f"{HEADER}module {{\n{textwrap.indent(functions, '  ')}\n}}\n"


def _function(name: str, program: Program) -> str:
    block = MlirBlock()
    memory = {array: block.name(array.name) for array in program.arguments}
    lower_bounds = {
        array: [block.name(f"{array.name}.lower{number + 1}") for number in range(array.rank)] for array in memory
    }
    parameters = ",".join(
        "\n    " + commas([f"{each}: {tensor_of(array, each).type}", *(f"{x}: index" for x in lower_bounds[array])])
        for array, each in memory.items()
    )

    def scope() -> GraphScope:
        return GraphScope(Space(block, {}), dict(memory), lower_bounds, program.footprints)

    for array in program.temporaries:
        memory[array] = _allocate(scope(), array)
    for rounds, graphs in stretches(program.graphs):
        if rounds:
            memory |= _rounds(scope(), rounds, graphs)
        for graph in () if rounds else graphs:
            memory |= _graph(scope(), graph)
    written = [array for array in program.arguments if array in program.written]
    results = [tensor_of(array, memory[array]) for array in written]
    comment = f"{program.position}, which writes {commas(array.name for array in written) or 'nothing'}"
    lines = [f"// {''.join(letter if letter.isprintable() else '?' for letter in comment)}"]
    if program.passes:
        lines.append(f"// passes: {commas(program.passes)}")
    head = f"func.func @{name}({parameters}\n) -> ({commas(each.type for each in results)})"
    return "\n".join([*lines, f"{head} {block.region('return', results)}"])


def _allocate(scope: GraphScope, array: Array) -> str:
    """A temporary starts as zeros, so that a masked read of it is defined."""
    space = scope.space
    for axis in array.shape:
        scope.measure(axis)
    return space.boxed(space.spread(space.constant(0, array.type), array.shape[::-1])).name


def _rounds(scope: GraphScope, rounds: Rounds, graphs: Sequence[Graph]) -> dict[Array, str]:
    """The new tensors of the arrays that repeated graphs write."""
    written = list(dict.fromkeys(store.access.array for graph in graphs for store in graph.stores))
    for axis in rounds.axes:
        scope.measure(axis)

    def within(space: Space, memory: dict[Array, str]) -> GraphScope:
        return replace(scope, space=replace(space, extents={}, held={}), memory={**scope.memory, **memory}, known={})

    def one_round(space: Space, names: list[str]) -> list[str]:
        memory = dict(zip(written, names, strict=True))
        for axis, counter in zip(rounds.axes, rounds.counters, strict=False):
            iteration = space.block.emit(f"arith.index_cast {space.held[axis]} : index to i32")
            memory[counter] = space.boxed(Value(iteration, Type.I32), counter.name).name
        for graph in graphs:
            memory |= _graph(within(space, memory), graph)
        return [memory[array] for array in written]

    def is_unfinished(space: Space, names: list[str]) -> str:
        assert rounds.unfinished
        inner = within(space, dict(zip(written, names, strict=True)))
        for axis in rounds.axes:
            inner.measure(axis)
        lanes, none = inner.value(rounds.unfinished), inner.space.constant(False, Type.BOOL)
        return inner.space.reduce(lanes, none, lambda at, x, y: apply(at, Op.OR, x, y)).name

    tensors, hints = [tensor_of(each, scope.memory[each]) for each in written], [each.name for each in written]
    if rounds.unfinished:
        return dict(zip(written, scope.space.repeat_while(is_unfinished, tensors, hints, one_round), strict=True))
    return dict(zip(written, scope.space.walk(rounds.axes, tensors, hints, one_round), strict=True))


def _graph(scope: GraphScope, graph: Graph) -> dict[Array, str]:
    """The new tensors of the arrays that a graph writes."""
    written = {store.access.array: scope.memory[store.access.array] for store in graph.stores}
    if not written:
        return {}
    for axis in graph.axes:
        scope.measure(axis)

    def run(space: Space) -> list[str]:
        running, tensors = scope.if_running(space, graph.parallel), dict(written)
        if graph.carries:
            running = replace(running, known=running.known | carry_out(running, graph))
        for store in graph.stores:
            array = store.access.array
            tensors[array] = _store(running, store, tensors[array], apart=_needs_branch(store, graph))
        return list(tensors.values())

    # When one loop is empty, the subscripts of the others may lie anywhere.
    unchanged = [tensor_of(array, name) for array, name in written.items()]
    names = scope.space.when(scope.runs(graph.parallel), unchanged, [array.name for array in written], run)
    return dict(zip(written, names, strict=True))


def _needs_branch(store: Store, graph: Graph) -> bool:
    """IREE packs tensors that are made together into one buffer, and as they leave an scf.if it loses the offset of
    any that follows one of rank 2 or more. A branch of its own gives such a tensor a buffer of its own.
    """
    array = store.access.array
    others = [each.access.array for each in graph.stores if each.access.array is not array]
    is_alone = not others or (store is graph.stores[-1] and all(other.rank > 1 for other in others))
    return array.rank > 1 and not is_alone


def _store(scope: GraphScope, store: Store, tensor: str, apart: bool) -> str:
    space, array = scope.space, store.access.array
    conditions = [runs] if (runs := scope.runs(store.axes)) else []
    if not conditions:
        scope.value(store.value)  # outside any branch, so that later stores can share its parts
    if apart:
        conditions.append(space.compare("sgt", scope.size(array, 0), space.block.index(0), f"{array.name}.exists"))

    def write(inner: Space) -> list[str]:
        return [perform(scope.if_running(inner, store.axes), store, tensor)]

    return space.when(space.all_of(conditions), [tensor_of(array, tensor)], [array.name], write)[0]
