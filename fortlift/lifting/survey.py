"""Plain questions about the statements of a nest."""

from collections.abc import Iterable, Iterator

from fortlift.frontend.nest import Apply, Assign, Block, Expr, If, Leave, Loop, Ref, Stmt, Variable


def statements(body: Iterable[Stmt]) -> Iterator[Stmt]:
    """All of them, at any depth."""
    pending = list(body)[::-1]
    while pending:
        yield (statement := pending.pop())
        if isinstance(statement, If):
            pending += (statement.then + statement.otherwise)[::-1]
        elif isinstance(statement, Loop | Block):
            pending += statement.body[::-1]


def assigned(body: Iterable[Stmt]) -> list[Variable]:
    targets = (
        each.target.variable if isinstance(each, Assign) else each.index
        for each in statements(body)
        if isinstance(each, Assign | Loop)
    )
    return list(dict.fromkeys(targets))


def escapes(body: Iterable[Stmt]) -> list[str]:
    """The labels of the blocks, further out, that the statements can leave."""
    inside = list(statements(body))
    own = {each.label for each in inside if isinstance(each, Block)}
    return list(dict.fromkeys(each.label for each in inside if isinstance(each, Leave) and each.label not in own))


def references(body: Iterable[Stmt]) -> Iterator[Ref]:
    pending: list[Expr] = []
    for statement in statements(body):
        match statement:
            case Assign(target, value):
                pending += (target, value)
            case If(condition):
                pending.append(condition)
            case Loop(_, start, stop, step):
                pending += (start, stop, step)
    while pending:
        expr = pending.pop()
        if isinstance(expr, Ref):
            yield expr
            pending += expr.subscripts
        elif isinstance(expr, Apply):
            pending += expr.args
