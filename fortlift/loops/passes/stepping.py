"""Gives an innermost loop pointers that step, for a compiler that would otherwise work out each address afresh."""

from collections.abc import Iterator
from dataclasses import replace

from fortlift.loops import ir
from fortlift.loops.ir import Address, Expr, Pointer, Statement, Statements, Sum
from fortlift.loops.walks import everything, is_innermost, names_in, substituted, with_blocks, with_operands


def step_pointers(body: Statements, lanes: int) -> Statements:
    """`lanes` are the elements to which an aligned pointer is aligned."""

    def stepped(block: Statements) -> Iterator[Statement]:
        for statement in block:
            if isinstance(statement, ir.For) and is_innermost(statement) and _steps_evenly(statement):
                yield from _with_pointers(statement, lanes)
            else:
                yield with_blocks(statement, stepped)

    return tuple(stepped(body))


def _steps_evenly(loop: ir.For) -> bool:
    """The last vector of an odd row moves back, and an iteration that is skipped would not move its pointers."""
    is_odd = loop.length and loop.most and loop.most % loop.step
    return not is_odd and not any(isinstance(each, ir.SkipUnless | ir.When) for each in everything(loop.body))


def _with_pointers(loop: ir.For, lanes: int) -> Iterator[Statement]:
    inside = {loop.counter, loop.length, *(each.name for each in loop.body if isinstance(each, ir.Let | ir.Put))}
    pointers: dict[Address, Pointer] = {}  # addresses that differ by a constant share one

    def moved(value: Expr) -> Expr:
        if not isinstance(value, Address):
            return with_operands(value, moved)
        moving = [term for term in value.index.terms if not inside.isdisjoint(names_in(Sum(0, (term,))))]
        if [term.factors for term in moving] != [(loop.counter,)]:
            return value
        old, place = value.pointer, Address(value.pointer, Sum(0, value.index.terms))
        aligned = old.aligned and sum(bool(term.coefficient % lanes) for term in place.index.terms) <= 1
        new = replace(old, name=f"{old.name}_at", restrict=False, aligned=aligned, mutable=True)
        return replace(value, pointer=pointers.setdefault(place, new), index=Sum(value.index.constant))

    body = [with_operands(statement, moved) for statement in loop.body]
    for place, pointer in pointers.items():
        yield ir.Let(pointer, substituted(place, {loop.counter: Sum()}))
        pitch = next(term.coefficient for term in place.index.terms if term.factors == (loop.counter,))
        body.append(ir.Put(pointer, Address(pointer, Sum(pitch * loop.step))))
    yield replace(loop, body=tuple(body))
