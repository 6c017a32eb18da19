"""Propositional reasoning on the conditions that statements stand under."""

from collections.abc import Callable, Container, Iterable, Iterator
from itertools import islice

from fortlift.ops import Op
from fortlift.tensor.builder import Builder, constant_of
from fortlift.tensor.graph import Node

# A truth table has 2**n rows. Past this many atoms, or nodes in all, the answer is "not known".
MOST_ATOMS = 14
MOST_NODES = 200

_CONNECTIVES = (Op.AND, Op.OR, Op.NOT)


def _formula(roots: Iterable[Node], known: Container[Node] = ()) -> Iterator[Node]:
    """The connectives and the atoms under them, each once, as far down as those that are known."""
    seen = set(roots)
    pending = list(seen)
    while pending:
        if (node := pending.pop()) not in known:
            yield node
            fresh = set(node.args) - seen if node.op in _CONNECTIVES else set()
            seen |= fresh
            pending += fresh


def _operands_first(nodes: Iterable[Node]) -> list[Node]:
    return sorted(nodes, key=lambda node: node.number)


def implies(premise: Node, conclusion: Node) -> bool:
    """Whether the conclusion is certain to hold wherever the premise does."""
    if premise is conclusion or constant_of(conclusion) is True or constant_of(premise) is False:
        return True
    nodes = _operands_first(islice(_formula((premise, conclusion)), MOST_NODES + 1))
    atoms = [node for node in nodes if node.op not in (*_CONNECTIVES, Op.SPLAT)]
    if len(atoms) > MOST_ATOMS or len(nodes) > MOST_NODES:
        return False
    # Each node's column of the truth table is the bits of one integer.
    everywhere = (1 << (1 << len(atoms))) - 1
    # The quotients are ...0101, ...0011, and so on.
    truth = {atom: everywhere // ((1 << (1 << place)) + 1) for place, atom in enumerate(atoms)}
    for node in nodes:
        if node.op is Op.SPLAT:
            truth[node] = everywhere if node.detail else 0
        elif node.op is Op.NOT:
            truth[node] = everywhere ^ truth[node.args[0]]
        elif node.op in _CONNECTIVES:
            first, second = (truth[arg] for arg in node.args)
            truth[node] = first & second if node.op is Op.AND else first | second
    return not truth[premise] & ~truth[conclusion]


class Weakening:
    """Gives a condition that another implies, made only of the atoms to keep. It remembers each part."""

    def __init__(self, build: Builder, keep: Callable[[Node], bool]) -> None:
        self._build, self._keep = build, keep
        self._weaker: dict[Node, Node] = {}
        self._stronger: dict[Node, Node] = {}

    def of(self, condition: Node) -> Node:
        build, weaker, stronger = self._build, self._weaker, self._stronger
        for node in _operands_first(_formula([condition], weaker)):
            if node.op is Op.NOT:
                weaker[node], stronger[node] = (build.negation(form[node.args[0]]) for form in (stronger, weaker))
            elif node.op in _CONNECTIVES:
                weaker[node], stronger[node] = (
                    build.apply(node.op, *(form[arg] for arg in node.args)) for form in (weaker, stronger)
                )
            else:
                weaker[node], stronger[node] = (node, node) if self._keep(node) else (build.true, build.false)
        return weaker[condition]
