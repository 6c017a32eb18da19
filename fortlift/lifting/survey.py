"""Plain questions about the statements of a nest."""

from collections.abc import Sequence

from fortlift.frontend.nest import Assign, Block, Leave, Loop, Stmt, Variable
from fortlift.frontend.nest_walk import statements_in


def assigned(body: Sequence[Stmt]) -> list[Variable]:
    targets = (
        each.target.variable if isinstance(each, Assign) else each.index
        for each in statements_in(body)
        if isinstance(each, Assign | Loop)
    )
    return list(dict.fromkeys(targets))


def escapes(body: Sequence[Stmt]) -> list[str]:
    """The labels of the blocks, further out, that the statements can leave."""
    inside = list(statements_in(body))
    own = {each.label for each in inside if isinstance(each, Block)}
    return list(dict.fromkeys(each.label for each in inside if isinstance(each, Leave) and each.label not in own))
