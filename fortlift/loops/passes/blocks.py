"""Makes one pass of a loop do several of its iterations."""

from collections.abc import Iterator, Sequence, Set
from dataclasses import replace

from fortlift.loops import ir
from fortlift.loops.ir import Expr, Local, Name, Statement, Statements, Sum
from fortlift.loops.walks import blocks, copied, everything, is_definition, is_innermost, names_in, with_blocks
from fortlift.ops import Op, Type


def register_block(body: Statements, counter: Local, rows: int) -> Statements:
    """Iterations of a parallel loop go side by side, so that they share their loads.

    The loop holds no reduction, and the loops and branches in it are the same for all its iterations.
    """
    return tuple(
        _blocked(statement, rows)
        if isinstance(statement, ir.For) and statement.counter is counter
        else with_blocks(statement, lambda block: register_block(block, counter, rows))
        for statement in body
    )


def _blocked(loop: ir.For, rows: int) -> ir.For:
    """Past the edge, a block does the last row again."""
    certain = 1 if loop.extent.terms else loop.extent.constant % rows or rows
    places: list[Expr] = [Sum(row) + loop.counter for row in range(rows)]
    clamps = []
    for row in range(certain, rows):
        clamped = Local(f"{loop.counter.name}_{row}")
        clamps.append(ir.Let(clamped, ir.Compute(Op.MIN, Type.I32, (places[row], loop.extent - 1))))
        places[row] = clamped
    return replace(loop, step=rows, body=(*clamps, *_jammed(loop.body, [{loop.counter: place} for place in places])))


def interleave(body: Statements, count: int) -> Statements:
    """Each loop over vectors takes that many in a pass, so that one's operations fill the waits of the others.

    Nothing in it folds, keeps a tail or skips, since those go by the length and the mask of a single vector.
    """

    def widened(loop: ir.For, length: Local) -> ir.For:
        offsets = range(0, count * loop.step, loop.step)
        copies: list[dict[Name, Expr]] = [
            {loop.counter: Sum(lanes) + loop.counter, length: Sum(-lanes) + length} for lanes in offsets
        ]
        inside = list(everything(loop.body))
        totals = {each.name for each in inside if isinstance(each, ir.Put) and not each.combiner}
        totals -= {each.name for each in inside if isinstance(each, ir.Let)}
        return replace(loop, step=count * loop.step, body=tuple(_jammed(loop.body, copies, totals)))

    return tuple(
        widened(statement, statement.length)
        if isinstance(statement, ir.For) and statement.length
        else with_blocks(statement, lambda block: interleave(block, count))
        for statement in body
    )


def _jammed(
    body: Statements, copies: Sequence[dict[Name, Expr]], totals: Set[Name] = frozenset()
) -> Iterator[Statement]:
    """A statement's copies stand together, so a row that is done twice loads both times before it stores.

    But the copies must update the `totals` that they share in turn, each with all the steps of its update.
    """
    waiting, updates = set(totals), []
    for statement in body:
        if blocks(statement):
            yield with_blocks(statement, lambda block: _jammed(block, copies, totals))
        elif not waiting.isdisjoint(names_in(statement)):
            updates.append(statement)
            if is_definition(statement):
                waiting.add(statement.name)
            elif isinstance(statement, ir.Put) and statement.name in totals:
                yield from (copied(update, new) for new in copies for update in updates)
                updates = []
        elif is_definition(statement) and copies[0].keys().isdisjoint(names_in(statement)):
            yield statement
        else:
            yield from (copied(statement, new) for new in copies)
    assert not updates, "a total is read, but not for its own update"


def unroll(body: Statements) -> Statements:
    """Asks the C compiler to unroll, wholly, each innermost loop whose extent is a number."""
    return tuple(
        replace(statement, unrolled=not statement.extent.terms)
        if isinstance(statement, ir.For) and is_innermost(statement)
        else with_blocks(statement, unroll)
        for statement in body
    )
