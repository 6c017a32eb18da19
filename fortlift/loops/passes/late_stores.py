"""Where loads and stores go in order, a store that waits for its value holds up the next loads.

So each result is stored after the next pass's loads.
"""

from dataclasses import replace

from fortlift.loops import ir
from fortlift.loops.ir import Address, Local, Statement, Statements, Sum
from fortlift.loops.walks import everything, names_in, substituted, with_blocks


def store_late(body: Statements, early_loads: bool) -> Statements:
    """The body ends in one nest, which ends in one plain store of contiguous vectors to memory that it does not read.

    With `early_loads`, each load also goes before the arithmetic on the one before.
    """
    *before, nest = body
    loops = [each for each in everything([nest]) if isinstance(each, ir.For)]
    inner, (*definitions, save) = loops[-1], loops[-1].body
    assert isinstance(save, ir.Save)
    assert inner.length
    result = Local("waiting_result", save.address.type, vector=True, mutable=True)
    place = replace(save.address.pointer, name="waiting_place", restrict=False, mutable=True)
    # The first store writes junk where the second will write. A test in the loop would cost registers, and Coral
    # never completes a store of no elements.
    start = substituted(Address(save.address.pointer, save.address.index), {loop.counter: Sum() for loop in loops})
    opening: list[Statement] = [ir.Let(result, None), ir.Let(place, start)]
    waiting = [ir.Put(result, save.value, origins=save.origins), ir.Put(place, replace(save.address, stride=None))]
    length: ir.Expr = Sum(inner.even_length or 1)
    if not inner.even_length:
        opening.append(ir.Let(length := Local("waiting_lanes", mutable=True), Sum(1)))
        waiting.append(ir.Put(length, inner.length))
    flush = ir.Save(Address(place, stride=Sum(1)), result, length=length)
    loading, rest = _up_to_the_last_load(definitions, early_loads)

    def rebuilt(block: Statements) -> list[Statement]:
        return [
            replace(each, body=(*loading, flush, *rest, *waiting)) if each is inner else with_blocks(each, rebuilt)
            for each in block
        ]

    return *before, *opening, *rebuilt((nest,)), flush


def _up_to_the_last_load(definitions: list[Statement], early: bool) -> tuple[list[Statement], list[Statement]]:
    loading: list[Statement] = []
    arithmetic: list[Statement] = []
    for let in definitions:
        assert isinstance(let, ir.Let)
        if not isinstance(let.value, ir.Load):
            arithmetic.append(let)
            continue
        is_free = not any(isinstance(each, ir.Let) and each.name in names_in(let) for each in arithmetic)
        loading += [let, *arithmetic] if early and is_free else [*arithmetic, let]
        arithmetic = []
    return loading, arithmetic
