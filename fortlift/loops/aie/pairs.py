"""Lets two vectors in flight share one call, where the library has a routine that takes both."""

from collections.abc import Iterator

from fortlift.decompose.aie.fast import use_for_both
from fortlift.decompose.aie.plan import FastBody
from fortlift.loops import ir
from fortlift.loops.ir import Compute, Local, Statement, Statements
from fortlift.loops.walks import is_definition, names_in, with_blocks
from fortlift.ops import Op


def in_pairs(body: Statements, fast: FastBody) -> Iterator[Statement]:
    """The copies of a statement stand together, and each operation is a statement of its own."""
    rest = list(reversed(body))
    while rest:
        first = rest.pop()
        if not (is_definition(first) and (one := _offered(first, fast))):
            yield with_blocks(first, lambda block: in_pairs(block, fast))
        elif rest and is_definition(second := rest[-1]) and (other := _partner(first, second, fast)):
            rest.pop()
            yield from _together([first, second], one, other)
        elif one.op is Op.MUL or (one.op.label, one.type.value) in fast.spared:
            yield from _together([first], one, one)  # the routine for one vector is slower still, or is not there
        else:
            yield first


def _offered(let: ir.Let, fast: FastBody) -> Compute | None:
    value = let.value
    return value if isinstance(value, Compute) and use_for_both(value.op, value.type) in fast.routines else None


def _partner(first: ir.Let, second: ir.Let, fast: FastBody) -> Compute | None:
    one, other = _offered(first, fast), _offered(second, fast)
    return other if one and other and one.op is other.op and first.name not in names_in(second) else None


def _together(lets: list[ir.Let], one: Compute, other: Compute) -> Iterator[Statement]:
    function, vector = use_for_both(one.op, one.type)[0], one.vector or other.vector
    both = Local(f"both_{lets[0].name.name}", one.type, vector)
    call = ir.Invoke(f"fl::{function}", (*one.args, *other.args), one.type, vector)
    yield ir.Let(both, call, lets[0].origins | lets[-1].origins)
    for let, member in zip(lets, ("first", "second"), strict=False):
        yield ir.Let(let.name, ir.Member(both, member, one.type), let.origins)
