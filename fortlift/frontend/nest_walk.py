"""Visits the statements and expressions of a nest."""

from collections.abc import Iterator, Sequence

from fortlift.frontend.nest import Apply, Assign, Block, Expr, If, Loop, Ref, Stmt


def statements_in(body: Sequence[Stmt]) -> Iterator[Stmt]:
    """Each statement, before those within it."""
    waiting = list(reversed(body))
    while waiting:
        yield (statement := waiting.pop())
        if isinstance(statement, If):
            waiting += reversed((*statement.then, *statement.otherwise))
        elif isinstance(statement, Loop | Block):
            waiting += reversed(statement.body)


def walk(expr: Expr) -> Iterator[Expr]:
    """An expression and all within it."""
    waiting = [expr]
    while waiting:
        yield (expr := waiting.pop())
        if isinstance(expr, Apply):
            waiting += expr.args
        elif isinstance(expr, Ref):
            waiting += expr.subscripts


def expressions_of(statement: Stmt) -> tuple[Expr, ...]:
    match statement:
        case Assign(target, value):
            return target, value
        case If(condition):
            return (condition,)
        case Loop(index, start, stop, step):
            return Ref(index), start, stop, step
    return ()


def references(body: Sequence[Stmt]) -> Iterator[Ref]:
    """Everything that is read or assigned."""
    for statement in statements_in(body):
        for expr in expressions_of(statement):
            yield from (part for part in walk(expr) if isinstance(part, Ref))
