"""The vector registers that a kernel needs, if it computes its values in the order that its loops will."""

from collections.abc import Sequence

from fortlift.decompose.coral.instructions import FASTEST_AT_LMUL_8, FUNCTIONS
from fortlift.decompose.coral.kernel import needs
from fortlift.ops import Op, Type
from fortlift.tensor.graph import Axis, Graph, Node, operands, walk


def in_order_of_use(roots: Sequence[Node]) -> list[Node]:
    """Each node just before the first that needs it, which keeps few values alive."""
    height = _heights(roots)
    ordered: list[Node] = []
    seen = set()
    pending = [(root, False) for root in reversed(roots)]
    while pending:
        node, ready = pending.pop()
        if ready:
            ordered.append(node)
        elif node not in seen:
            seen.add(node)
            pending.append((node, True))
            pending += [(arg, False) for arg in sorted(operands(node, True), key=height.__getitem__)]
    return ordered


def _heights(roots: Sequence[Node]) -> dict[Node, tuple[int, int]]:
    """The operand with the longest chain behind it goes first, so that no other is kept waiting for it."""
    height: dict[Node, tuple[int, int]] = {}
    for node in walk(roots, through_subscripts=True):
        height[node] = (max((height[arg][0] + 1 for arg in node.args), default=0), -node.number)
    return height


def groups_needed(graph: Graph, axis: Axis) -> int:
    """The most vectors that are alive at once."""
    carried = [node for carry in graph.carries for node in (carry.initial, carry.next)]
    ordered = in_order_of_use([*carried, *needs(graph)])
    last_use, groupless = _last_uses(graph, ordered), _without_a_group(graph, ordered)
    alive: set[Node] = set()
    most = 0
    for place, node in enumerate(ordered):
        alive = {each for each in alive if last_use[each] > place}
        is_vector = axis in node.axes
        if is_vector and node.type is not Type.BOOL and node not in groupless:
            alive.add(node)
        most = max(most, len(alive) + (_working_groups(node) if is_vector else 0))
    totals = len(graph.carries) + sum(1 for store in graph.stores if store.combiner)
    # A mask must be in v0, which breaks up the first group.
    has_masks = any(axis in node.axes and (node.type is Type.BOOL or node.op in FUNCTIONS) for node in ordered)
    return most + totals + (1 if has_masks else 0)


def _last_uses(graph: Graph, ordered: Sequence[Node]) -> dict[Node, int]:
    """A value from outside the serial loops that is used inside them stays alive to the end."""
    last_use = {node: place for place, node in enumerate(ordered)}
    for place, node in enumerate(ordered):
        for operand in operands(node, through_subscripts=True):
            is_hoisted = operand.axes.isdisjoint(graph.serial) and not node.axes.isdisjoint(graph.serial)
            last_use[operand] = max(last_use[operand], len(ordered) if is_hoisted else place)
    return last_use


def _without_a_group(graph: Graph, ordered: Sequence[Node]) -> set[Node]:
    """Values that lie in a total's registers, products that go straight there, and counters that only address."""
    carried = {node for carry in graph.carries for node in (carry.value, carry.next, carry.final)}
    terms = [arg for carry in graph.carries if carry.next.op is Op.ADD for arg in carry.next.args]
    terms += [store.value for store in graph.stores if store.combiner]
    counters = {node for node in ordered if node.op is Op.IOTA} - {arg for node in ordered for arg in node.args}
    return carried | {term for term in terms if term.op is Op.MUL} | counters


def _working_groups(node: Node) -> int:
    """What a function needs besides its result."""
    if node.op not in FUNCTIONS:
        return 0
    return 2 if node.op in FASTEST_AT_LMUL_8 else 4
