"""The passes that make a kernel's fast body and its careful one, and the test between them."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace

from fortlift.decompose.aie.plan import FastBody
from fortlift.loops import ir
from fortlift.loops.aie.fast import in_fast_forms
from fortlift.loops.aie.scheduling import scheduled
from fortlift.loops.ir import Expr, Local, Name, Pointer, Statement, Statements, Sum
from fortlift.loops.passes.chunking import chunk
from fortlift.loops.passes.hoisting import hoist
from fortlift.loops.passes.ordering import in_order_of_use, inline, without_unused
from fortlift.loops.passes.stepping import step_pointers
from fortlift.loops.walks import changed_by, copied, everything, parts, uses, with_blocks
from fortlift.ops import Type


@dataclass(frozen=True)
class Drafts:
    """The fast body leaves the carried values as they were, in case its tile must be done again."""

    places: Mapping[Pointer, Pointer] = field(default_factory=dict)  # where it saves them instead
    commit: Statements = ()  # puts them where they belong


def optimized(body: Statements, lane: Local, lanes: int, fast: FastBody | None, drafts: Drafts) -> Statements:
    body = tuple(_without_single_trips(body))
    careful = in_order_of_use(hoist(chunk(body, lane, lanes) if lanes > 1 else body))
    if not fast:
        return inline(careful)

    doubts = Local("doubts", Type.BOOL, vector=True, mutable=True)
    quick = hoist(without_unused(in_fast_forms(careful, fast, doubts)))
    if doubts not in uses(quick):
        return without_unused(step_pointers(scheduled(quick, fast, doubts), lanes))

    trial, rest = _trial(_rewritten(quick, lambda each: _drafted(each, drafts)), doubts)
    start = ir.Let(doubts, ir.Constant(False, Type.BOOL))
    test = ir.When(ir.Invoke("core::any", (doubts,), Type.BOOL), (), without_unused(rest))
    *trial_run, last = step_pointers(scheduled((start, *trial, test), fast, doubts), lanes)
    assert isinstance(last, ir.When)
    return without_unused((*trial_run, ir.When(test.condition, inline(careful), (*last.otherwise, *drafts.commit))))


def _without_single_trips(body: Statements) -> Iterator[Statement]:
    for statement in body:
        if isinstance(statement, ir.For) and statement.extent == Sum(1):
            new: dict[Name, Expr] = {statement.counter: Sum()}
            yield from _without_single_trips(tuple(copied(each, new) for each in statement.body))
        else:
            yield with_blocks(statement, _without_single_trips)


def _trial(body: Statements, doubts: Local) -> tuple[Statements, Statements]:
    """Parts the body at its first store over something that the careful body would read.

    The trial still goes through the rest for its doubts, but stores none of it. The rest runs once those are clear.
    """
    read = {part.address.pointer for each in everything(body) for part in parts(each) if isinstance(part, ir.Load)}

    def overwrites(statement: Statement) -> bool:
        saves = (each for each in everything([statement]) if isinstance(each, ir.Save))
        return any(each.combiner or each.address.pointer in read for each in saves)

    first = next((number for number, statement in enumerate(body) if overwrites(statement)), len(body))
    head, rest = body[:first], body[first:]
    new: dict[Name, Expr] = {}
    dry = _rewritten(
        tuple(copied(each, new) for each in rest), lambda each: None if isinstance(each, ir.Save) else each
    )
    twice = changed_by(dry).intersection(each.name for each in head if isinstance(each, ir.Let))
    assert not twice, "a total would get its terms twice"
    sure = _rewritten(rest, lambda each: None if isinstance(each, ir.Put) and each.name is doubts else each)
    return (*head, *without_unused(dry)), sure


def _drafted(statement: Statement, drafts: Drafts) -> Statement:
    if isinstance(statement, ir.Save) and (draft := drafts.places.get(statement.address.pointer)):
        return replace(statement, address=replace(statement.address, pointer=draft))
    return statement


def _rewritten(body: Statements, change: Callable[[Statement], Statement | None]) -> Statements:
    return tuple(filter(None, (change(with_blocks(each, lambda block: _rewritten(block, change))) for each in body)))
