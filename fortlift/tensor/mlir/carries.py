"""Turns a graph's serial axes into contractions and scf.for loops."""

from collections.abc import Sequence
from dataclasses import replace

from fortlift.ops import Op
from fortlift.tensor.graph import Carry, Cell, Graph, Node, walk
from fortlift.tensor.mlir.elementwise import apply
from fortlift.tensor.mlir.scope import GraphScope
from fortlift.tensor.mlir.space import Axes, Space, Value
from fortlift.tensor.mlir.text import commas, listed
from fortlift.tensor.patterns import Contraction, contractions, made_from


def carry_out(scope: GraphScope, graph: Graph) -> dict[Node, Value]:
    """What the stores need of the carries: the final values, and as whole tensors the values along the way."""
    space, sums = scope.space, contractions(graph)
    looped = [carry for carry in graph.carries if all(carry is not each.carry for each in sums)]
    before = {carry.final: space.spread(scope.value(carry.initial), graph.parallel) for carry in graph.carries}
    records = {node: Value(space.empty(graph.axes, node.type).name, node.type, graph.axes) for node in _recorded(graph)}
    results = before | records

    def run(inner: Space) -> list[str]:
        running = scope.if_running(inner, graph.serial)
        after = {each.carry.final: _contract(running, graph, each, before[each.carry.final]) for each in sums}
        # IREE mixes up tensors of high rank that one loop fills together, so each of those gets its own.
        batches = [{node: records[node]} for node in records] if records and len(graph.axes) > 2 else [records]
        if looped:
            for batch in batches:
                after |= _loop(running, graph, looped, {carry.final: before[carry.final] for carry in looped} | batch)
        return [after[node] for node in results]

    names = space.when(scope.runs(graph.serial), [each.typed for each in results.values()], _hints(list(results)), run)
    return {node: Value(name, node.type, results[node].axes) for node, name in zip(results, names, strict=True)}


def _hints(nodes: Sequence[Node]) -> list[str]:
    return [node.detail.name if isinstance(node.detail, Cell) else "record" for node in nodes]


def _recorded(graph: Graph) -> list[Node]:
    """The stored values that each iteration works out; or their parts, if they also need a final value."""
    stored = tuple(store.value for store in graph.stores)
    carried, late = made_from(Op.CARRY, stored), made_from(Op.FINAL, stored)
    wanted = [*stored, *(arg for node in walk(stored) if node in late for arg in node.args)]
    return [node for node in dict.fromkeys(wanted) if node in carried and node not in late]


def _loop(scope: GraphScope, graph: Graph, carries: Sequence[Carry], initial: dict[Node, Value]) -> dict[Node, str]:
    """`initial` has a value for each carry's final node, then a tensor to fill for each recorded node."""

    def step(space: Space, names: list[str]) -> list[str]:
        now = {node: Value(name, node.type, initial[node].axes) for node, name in zip(initial, names, strict=True)}
        known = {carry.value: now.pop(carry.final) for carry in carries}
        inner = replace(scope.inside_loop(space), known=known, carried=made_from(Op.CARRY, graph.roots))
        following = [space.spread(inner.value(carry.next), graph.parallel) for carry in carries]
        return [each.name for each in following + [space.put(inner.value(node), now[node]) for node in now]]

    names = scope.space.walk(graph.serial, [each.typed for each in initial.values()], _hints(list(initial)), step)
    return dict(zip(initial, names, strict=True))


def _contract(scope: GraphScope, graph: Graph, contraction: Contraction, initial: Value) -> str:
    space, (hint,) = scope.space, _hints([contraction.carry.final])
    left, right = scope.value(contraction.left), scope.value(contraction.right)
    if not set(graph.serial) <= {*left.axes, *right.axes}:
        # Only an operand can give linalg the extent of an axis.
        left = space.spread(left, tuple(axis for axis in graph.axes if axis in left.axes + graph.serial))
    product = _named_product(space, graph, left, right, initial) or _generic_product(space, graph, left, right, initial)
    name = space.block.emit(f"{product} -> {space.boxed(initial).type}", hint)
    return space.unboxed(name, initial.element, initial.axes).name


def _named_product(space: Space, graph: Graph, left: Value, right: Value, initial: Value) -> str | None:
    first: Axes
    second: Axes
    match graph.parallel, graph.serial:
        case (m, n), (k,):
            name, first, second = "matmul", (m, k), (k, n)
        case (m,), (k,) if (k, m) in (left.axes, right.axes):
            name, first, second = "vecmat", (k,), (k, m)
        case (m,), (k,):
            name, first, second = "matvec", (m, k), (k,)
        case (), (k,):
            name, first, second = "dot", (k,), (k,)
        case _:
            return None
    for x, y in (left, right), (right, left):
        if {*x.axes} == {*first} and {*y.axes} == {*second}:
            inputs = listed([space.spread(x, first).typed, space.spread(y, second).typed])
            return f"linalg.{name} ins({inputs}) outs({listed([space.boxed(initial)])})"
    return None


def _generic_product(space: Space, graph: Graph, left: Value, right: Value, initial: Value) -> str:
    def dimensions(axes: Axes) -> str:
        return commas(f"d{graph.axes.index(axis)}" for axis in axes)

    maps = commas(f"affine_map<({dimensions(graph.axes)}) -> ({dimensions(x.axes)})>" for x in (left, right, initial))
    kinds = commas(['"parallel"'] * len(graph.parallel) + ['"reduction"'] * len(graph.serial))
    inner = space.nested(in_linalg=True)
    x, y, total = elements = [Value(inner.block.name(hint), initial.element) for hint in ("left", "right", "out")]
    result = apply(inner, Op.ADD, total, apply(inner, Op.MUL, x, y))
    label = f"^bb0({commas(f'{each.name}: {each.type}' for each in elements)}):"
    return (
        f"linalg.generic {{indexing_maps = [{maps}], iterator_types = [{kinds}]}} "
        f"ins({listed([space.boxed(left), space.boxed(right)])}) outs({listed([space.boxed(initial)])}) "
        + inner.block.region("linalg.yield", [result.typed], label)
    )
