"""Joins the masks that a fast body notes one by one, so that each block changes the running mask only once."""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from typing import TypeGuard

from fortlift.loops import ir
from fortlift.loops.ir import Compute, Expr, Local, Name, Statement, Statements
from fortlift.loops.walks import everything, with_blocks
from fortlift.ops import Op, Type


def active_lanes(length: Local) -> ir.Invoke:
    return ir.Invoke("fast::lanes_below", (length,), Type.BOOL, vector=True)


def is_note(statement: Statement, doubts: Local) -> TypeGuard[ir.Put]:
    return isinstance(statement, ir.Put) and statement.name is doubts


def join_notes(body: Statements, doubts: Local) -> Statements:
    """The masks are joined in the order of their definitions, so that `hoist` can take the outer ones out of loops."""
    lets = (each for each in everything(body) if isinstance(each, ir.Let))
    order: dict[Expr, int] = {each.name: number for number, each in enumerate(lets)}

    def joined(block: Statements, active: Name | None) -> Iterator[Statement]:
        waiting: dict[bool, set[Expr]] = {False: set(), True: set()}
        for place, statement in enumerate(block):
            if is_note(statement, doubts):
                (masks := waiting[statement.keeps_tail]).add(statement.value)
                if not _can_wait(statement, block[place + 1 :]):
                    yield from _noted(
                        sorted(masks, key=order.__getitem__), active if statement.keeps_tail else None, doubts
                    )
                    masks.clear()
            elif isinstance(statement, ir.For) and statement.length:
                start = ir.Let(own := Local("active", Type.BOOL, vector=True), active_lanes(statement.length))
                yield replace(statement, body=(start, *joined(statement.body, own)))
            else:
                yield with_blocks(statement, lambda inner: joined(inner, active))

    return tuple(joined(body, None))


def _can_wait(note: ir.Put, rest: Statements) -> bool:
    """Whether another note of its kind is sure to follow."""
    sure = itertools.takewhile(lambda each: not isinstance(each, ir.SkipUnless), rest)
    return any(
        isinstance(each, ir.Put) and each.name is note.name and each.keeps_tail == note.keeps_tail for each in sure
    )


def _noted(masks: list[Expr], active: Name | None, doubts: Local) -> Iterator[Statement]:
    lanes, *others = masks
    for op, mask in [*((Op.OR, mask) for mask in others), *([(Op.AND, active)] if active else [])]:
        value = Compute(op, Type.BOOL, (lanes, mask))
        yield ir.Let(lanes := Local("doubt", Type.BOOL, value.vector), value)
    yield ir.Put(doubts, lanes, Op.OR)
