"""Finds the shapes in a graph that have a name of their own."""

from dataclasses import dataclass

from fortlift.ops import Op
from fortlift.tensor.graph import Carry, Graph, Node, walk

_ASSOCIATIVE = frozenset({Op.ADD, Op.MUL, Op.MIN, Op.MAX, Op.AND, Op.OR, Op.XOR})


@dataclass(frozen=True)
class Contraction:
    """A carry that adds `left * right` over the serial axes, as a matrix product does."""

    carry: Carry
    left: Node
    right: Node


def made_from(op: Op, roots: tuple[Node, ...]) -> frozenset[Node]:
    """The nodes under the roots that are leaves of that kind, or need one."""
    found: set[Node] = set()
    for node in walk(roots):
        if node.op is op or not found.isdisjoint(node.args):
            found.add(node)
    return frozenset(found)


def term_of(carry: Carry) -> Node | None:
    """The t of a carry whose next value is `value op t`."""
    others = [arg for arg in carry.next.args if arg is not carry.value]
    return others[0] if carry.next.op in _ASSOCIATIVE and len(others) == 1 else None


def contractions(graph: Graph) -> list[Contraction]:
    """The carries of the form `acc + a * b` whose partial sums nothing else looks at."""
    carried = made_from(Op.CARRY, graph.roots)
    found = []
    for carry in graph.carries:
        match carry.next.op, [arg for arg in carry.next.args if arg is not carry.value]:
            case Op.ADD, [Node(Op.MUL, _, (left, right)) as product] if product not in carried:
                others = [other.next for other in graph.carries if other is not carry]
                if carry.value not in walk(others + [store.value for store in graph.stores]):
                    found.append(Contraction(carry, left, right))
    return found
