"""Propositional reasoning on the conditions that statements stand under."""

from collections.abc import Callable

from fortlift.ops import Op
from fortlift.tensor.builder import Builder, constant_of
from fortlift.tensor.graph import Node

# A truth table has 2**n rows. Past this many atoms the answer is "not known".
MOST_ATOMS = 14

_CONNECTIVES = (Op.AND, Op.OR, Op.NOT)


def _formula(*roots: Node) -> list[Node]:
    """The connectives and the atoms under them, operands first."""
    seen, pending = set(roots), list(roots)
    while pending:
        node = pending.pop()
        fresh = set(node.args) - seen if node.op in _CONNECTIVES else set()
        seen |= fresh
        pending.extend(fresh)
    return sorted(seen, key=lambda node: node.number)


def implies(premise: Node, conclusion: Node) -> bool:
    """True only if it is certain."""
    if premise is conclusion or constant_of(conclusion) is True or constant_of(premise) is False:
        return True
    nodes = _formula(premise, conclusion)
    atoms = [node for node in nodes if node.op not in (*_CONNECTIVES, Op.SPLAT)]
    if len(atoms) > MOST_ATOMS:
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


def weaken(build: Builder, condition: Node, keep: Callable[[Node], bool]) -> Node:
    """A condition that the given one implies, made only of the atoms to keep."""
    weaker: dict[Node, Node] = {}
    stronger: dict[Node, Node] = {}
    for node in _formula(condition):
        if node.op is Op.NOT:
            weaker[node], stronger[node] = (build.negation(form[node.args[0]]) for form in (stronger, weaker))
        elif node.op in _CONNECTIVES:
            weaker[node], stronger[node] = (
                build.apply(node.op, *(form[arg] for arg in node.args)) for form in (weaker, stronger)
            )
        else:
            weaker[node], stronger[node] = (node, node) if keep(node) else (build.true, build.false)
    return weaker[condition]
