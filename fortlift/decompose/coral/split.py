"""Makes two graphs of one, the first of which leaves values in temporaries for the second."""

from dataclasses import replace

from fortlift.decompose.coral.costs import FUNCTION_OPERATIONS
from fortlift.decompose.coral.instructions import FUNCTIONS
from fortlift.decompose.coral.kernel import along
from fortlift.decompose.coral.registers import in_order_of_use
from fortlift.ops import Op
from fortlift.tensor.graph import Access, Array, Graph, Node, Store, walk
from fortlift.tensor.passes.editing import builder_on
from fortlift.tensor.patterns import made_from


def halves(graph: Graph) -> tuple[Graph, Graph] | None:
    """Each has about half of the code. Whatever involves a carried value stays in the second."""
    carried = made_from(Op.CARRY, graph.roots) | made_from(Op.FINAL, graph.roots)
    on_device = set(walk(graph.roots))
    operations = [node for node in in_order_of_use(graph.roots) if node.args and node in on_device]
    movable = [node for node in operations if node not in carried]
    weights = {node: 2 * FUNCTION_OPERATIONS if node.op in FUNCTIONS else 1 for node in movable}  # calls are inlined
    early: set[Node] = set()
    total = 0
    for node in movable[: len(operations) - 1]:  # the second half keeps at least one operation
        if total and 2 * total + weights[node] > sum(weights.values()):
            break
        early.add(node)
        total += weights[node]
    used = {*graph.roots, *(arg for node in operations if node not in early for arg in node.args)}
    crossing = [node for node in movable if node in early and node in used]
    return _through_memory(replace(graph, carries=()), graph, crossing) if crossing else None


def finals_first(graph: Graph) -> tuple[Graph, Graph]:
    """Splits a graph whose serial loops need their own end."""
    first, second = _through_memory(graph, graph, [carry.final for carry in graph.carries])
    needed = walk(store.value for store in second.stores if second.is_in_loop(store))
    return first, second if any(node.op is Op.CARRY for node in needed) else replace(second, carries=())


def _through_memory(first: Graph, second: Graph, values: list[Node]) -> tuple[Graph, Graph]:
    """The first graph now only stores the values, and the second reads them in place of computing them."""
    build = builder_on(second, {})
    stores, reads = [], {}
    for value in values:
        axes = second.parallel if value.axes.isdisjoint(second.serial) else second.axes
        shape = tuple(axis for axis in reversed(axes) if axis in value.axes)
        access = Access(
            Array(f"{value.op.label}_kept", value.type, len(shape), shape=shape), tuple(along(build, a) for a in shape)
        )
        guard = build.true
        for axis in (axis for axis in axes if axis not in shape):  # so that no two points name one element
            guard = build.both(guard, build.apply(Op.EQ, build.iota(axis), build.splat(0, build.iota(axis).type)))
        stores.append(Store(access, value, guard, axes, second.stores[0].position))
        reads[value] = build.read(access)
    new = build.substitute(second.roots, reads)
    carries = tuple(replace(carry, initial=new[carry.initial], next=new[carry.next]) for carry in second.carries)
    rest = replace(
        second, carries=carries, stores=tuple(replace(each, value=new[each.value]) for each in second.stores)
    )
    return replace(first, stores=tuple(stores)), rest
