"""Takes out of each loop the work that is the same in all its iterations."""

from collections.abc import Iterator
from dataclasses import replace

from fortlift.loops import ir
from fortlift.loops.ir import Expr, Local, Name, Statement, Statements
from fortlift.loops.walks import changed_by, copied, is_definition, is_innermost, names_in, substituted, with_blocks
from fortlift.ops import Op


def hoist(body: Statements) -> Statements:
    """Each value is then computed once, in the outermost loop that can hold it."""
    return tuple(_shared(tuple(_lifted(body)), {}, {}, changed_by(body)))


def _lifted(body: Statements) -> Iterator[Statement]:
    for statement in body:
        statement = with_blocks(statement, _lifted)
        if isinstance(statement, ir.For):
            moved: list[Statement] = []
            varying = {*filter(None, [statement.counter, statement.length]), *changed_by(statement.body)}
            statement = _without_invariants(statement, varying, moved)
            yield from moved
        yield statement


def _without_invariants(statement: Statement, varying: set[Name], moved: list[Statement]) -> Statement:
    """A value may leave a branch as it leaves the loop, since no expression traps."""

    def kept(block: Statements) -> Iterator[Statement]:
        for each in block:
            if is_definition(each) and varying.isdisjoint(names_in(each)):
                moved.append(each)
            else:
                if isinstance(each, ir.Let):
                    varying.add(each.name)
                yield with_blocks(each, kept) if isinstance(each, ir.When) else each

    return with_blocks(statement, kept)


def _shared(
    body: Statements, known: dict[Expr, Name], new: dict[Name, Expr], changed: set[Name]
) -> Iterator[Statement]:
    """Drops the definitions of values that already have a name."""
    for statement in body:
        statement = substituted(statement, new)
        if is_definition(statement) and statement.value and changed.isdisjoint(names_in(statement)):
            value = statement.value
            earlier = value if isinstance(value, Local) else known.setdefault(value, statement.name)
            if earlier is not statement.name:
                new[statement.name] = earlier
                continue
        yield with_blocks(statement, lambda block: _shared(block, dict(known), new, changed))


def unswitch(body: Statements) -> Statements:
    """An innermost loop that picks between padding and elements gets a second copy, for where there is no padding."""
    return tuple(
        _unswitched(statement)
        if isinstance(statement, ir.For) and is_innermost(statement)
        else with_blocks(statement, unswitch)
        for statement in body
    )


def _unswitched(loop: ir.For) -> Statement:
    inside = {each.name: each.value for each in loop.body if isinstance(each, ir.Let)}
    conditions: dict[Expr, None] = {}
    new: dict[Name, Expr] = {}
    unpadded = []
    for statement in loop.body:
        match statement:
            case ir.Let(name, ir.Compute(Op.SELECT, _, (Local() as condition, Local() as element, ir.Constant()))) if (
                isinstance(inside.get(element), ir.Load)
                and not (condition in inside or condition.vector or condition.mutable or name.mutable)
            ):
                conditions[condition], new[name] = None, new[element]
            case _:
                unpadded.append(copied(statement, new))
    if not conditions:
        return loop
    test, *others = conditions
    for other in others:
        test = ir.Compute(Op.AND, test.type, (test, other))
    return ir.When(test, (replace(loop, body=tuple(unpadded)),), (loop,))
