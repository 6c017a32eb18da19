"""Gives an innermost loop pointers that step, for a compiler that would otherwise work out each address afresh."""

from collections.abc import Iterator
from dataclasses import replace

from fortlift.loops import ir
from fortlift.loops.ir import Address, Expr, Local, Pointer, Statement, Statements, Sum
from fortlift.loops.walks import everything, is_innermost, names_in, substituted, with_blocks, with_operands
from fortlift.ops import Type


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


def _is_shifted(address: Address, lanes: int) -> bool:
    """Whether it is of a vector of words, whose place in a block only a run knows."""
    is_words = address.type in (Type.F32, Type.I32) and address.pointer.element_bytes == address.type.bytes
    return is_words and address.stride == Sum(1) and not address.keeps_alignment(lanes)


def _with_pointers(loop: ir.For, lanes: int) -> Iterator[Statement]:
    inside = {loop.counter, loop.length, *(each.name for each in loop.body if isinstance(each, ir.Let | ir.Put))}
    pointers: dict[Address, Pointer] = {}  # addresses that differ by a constant share one

    shifted: dict[Address, tuple[Pointer, Local]] = {}  # each has the block that it starts in, and its place there

    def is_stepped(address: Address) -> bool:
        moving = [term for term in address.index.terms if not inside.isdisjoint(names_in(Sum(0, (term,))))]
        return [term.factors for term in moving] == [(loop.counter,)]

    def moved(value: Expr) -> Expr:
        if isinstance(value, ir.Load) and loop.length and is_stepped(at := value.address) and _is_shifted(at, lanes):
            vectors, rest = divmod(at.index.constant, lanes)
            new = replace(at.pointer, name=f"{at.pointer.name}_block", restrict=False, aligned=False, mutable=True)
            block, skipped = shifted.setdefault(Address(at.pointer, Sum(rest, at.index.terms)), (new, Local("skipped")))
            return ir.Invoke("fl::load_skipping", (Address(block, Sum(vectors * lanes)), skipped), at.type, vector=True)
        if not isinstance(value, Address):
            return with_operands(value, moved)
        if not is_stepped(value):
            return value
        old, place = value.pointer, Address(value.pointer, Sum(0, value.index.terms))
        new = replace(old, name=f"{old.name}_at", restrict=False, aligned=value.keeps_alignment(lanes), mutable=True)
        return replace(value, pointer=pointers.setdefault(place, new), index=Sum(value.index.constant))

    body = [with_operands(statement, moved) for statement in loop.body]
    for place, pointer in pointers.items():
        yield ir.Let(pointer, substituted(place, {loop.counter: Sum()}))
    for place, (pointer, skipped) in shifted.items():
        start = substituted(place, {loop.counter: Sum()})
        yield ir.Let(pointer, ir.Invoke("fl::block_of", (start,), pointer.type))
        yield ir.Let(skipped, ir.Invoke("fl::skipped_by", (start,)))
    for place, pointer in [*pointers.items(), *((place, block) for place, (block, _) in shifted.items())]:
        pitch = next(term.coefficient for term in place.index.terms if term.factors == (loop.counter,))
        body.append(ir.Put(pointer, Address(pointer, Sum(pitch * loop.step))))
    yield replace(loop, body=tuple(body))
