"""The passes of the loop level that the AIE's kernels go through, with two of its own."""

from collections import Counter
from collections.abc import Iterator, Set
from dataclasses import replace

from fortlift.loops import ir
from fortlift.loops.ir import Expr, Local, Name, Statement, Statements, Sum
from fortlift.loops.passes.chunking import chunk
from fortlift.loops.passes.hoisting import hoist
from fortlift.loops.passes.ordering import in_order_of_use, inline
from fortlift.loops.walks import copied, everything, with_blocks
from fortlift.ops import Op, Type


def optimized(body: Statements, lane: Local, lanes: int) -> Statements:
    body = tuple(_without_single_trips(body))
    if lanes > 1:
        body = _with_prepared_divisors(hoist(chunk(body, lane, lanes)))
    return inline(in_order_of_use(hoist(body)))


def _without_single_trips(body: Statements) -> Iterator[Statement]:
    for statement in body:
        if isinstance(statement, ir.For) and statement.extent == Sum(1):
            new: dict[Name, Expr] = {statement.counter: Sum()}
            yield from _without_single_trips(tuple(copied(each, new) for each in statement.body))
        else:
            yield with_blocks(statement, _without_single_trips)


def _with_prepared_divisors(body: Statements) -> Statements:
    """Most of the work of dividing by a float needs only the divisor, so `hoist` can share it or move it out."""
    divisions = Counter(map(_divisor_in, everything(body)))

    def prepared(block: Statements, varying: Set[Name] | None) -> Iterator[Statement]:
        for statement in block:
            if isinstance(statement, ir.For):
                inside = {each.name for each in everything(statement.body) if isinstance(each, ir.Let | ir.Put)}
                yield replace(statement, body=tuple(prepared(statement.body, inside)))
            elif (y := _divisor_in(statement)) and (divisions[y] > 1 or (varying is not None and y not in varying)):
                assert isinstance(statement, ir.Let) and isinstance(statement.value, ir.Compute)
                by = Local(f"by_{y.name if isinstance(y, Local) else 'constant'}", y.type, y.vector)
                yield ir.Let(by, ir.Invoke("fl::divisor", (y,), y.type, y.vector))
                yield replace(statement, value=replace(statement.value, args=(statement.value.args[0], by)))
            else:
                yield with_blocks(statement, lambda inner: prepared(inner, varying))

    return tuple(prepared(body, None))


def _divisor_in(statement: Statement) -> Expr | None:
    match statement:
        case ir.Let(_, ir.Compute(Op.DIV, Type.F32, (_, divisor))):
            return divisor
    return None
