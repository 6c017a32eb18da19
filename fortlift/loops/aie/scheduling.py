"""Arranges a fast body's loops and statements so that a core's slots are kept busy."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from fortlift.decompose.aie.plan import Costs, FastBody
from fortlift.loops import ir
from fortlift.loops.aie.doubts import join_notes
from fortlift.loops.aie.fission import split
from fortlift.loops.aie.pace import LONGEST_INTERVAL, latency_of, pace_of
from fortlift.loops.aie.pairs import in_pairs
from fortlift.loops.ir import Local, Name, Statement, Statements
from fortlift.loops.passes.blocks import interleave
from fortlift.loops.passes.hoisting import hoist
from fortlift.loops.passes.ordering import inline
from fortlift.loops.walks import changed_by, function_of, is_definition, names_in, with_blocks

_SHORT_FORMS = ("fast::mul", "fast::add", "fast::sub", "fast::halved", "fast::with_sign", "fast::lanes_below")


def scheduled(body: Statements, fast: FastBody, doubts: Local) -> Statements:
    in_flight: dict[Local, int] = {}

    def parted(block: Statements) -> Iterator[Statement]:
        for statement in block:
            if isinstance(statement, ir.For) and statement.length and _is_straight(statement):
                fission = split(statement, fast, doubts)
                in_flight.update(fission.in_flight)
                yield from _side_by_side(fission.statements, fast.costs)
            else:
                yield with_blocks(statement, parted)

    body = _sparing_registers(hoist(join_notes(tuple(parted(body)), doubts)))
    if fast.routines:
        return inline(tuple(in_pairs(tuple(_interleaved(body, in_flight, fast.in_flight)), fast)))
    return tuple(_interleaved(inline(body), in_flight, fast.in_flight))


def _is_straight(loop: ir.For) -> bool:
    """Whether it is one block, with no variable of its own, over whole vectors."""
    is_flat = all(is_definition(each) or isinstance(each, ir.Put | ir.Save) for each in loop.body)
    return is_flat and loop.most is not None and loop.most % loop.step == 0


def _side_by_side(body: Statements, costs: Costs) -> Iterator[Statement]:
    """In a loop that can be pipelined, independent chains take turns, or the first would use all the registers."""
    for each in body:
        if not (isinstance(each, ir.For) and each.length):
            yield with_blocks(each, lambda block: _side_by_side(block, costs))
        elif pace_of(each.body, each.step, costs).slots > LONGEST_INTERVAL or _reads_a_change(each.body):
            yield each
        else:
            yield replace(each, body=_longest_first(each.body, costs))


def _longest_first(body: Statements, costs: Costs) -> Statements:
    """Definitions go by the cycles from their start to the end of the pass. A test follows its value."""
    definitions = list(filter(is_definition, body))
    heights: dict[Name, float] = defaultdict(float)
    for each in reversed(definitions):
        heights[each.name] += 1 + latency_of(each, costs)
        for name in names_in(each):
            heights[name] = max(heights[name], heights[each.name])
    for each in (each for each in definitions if function_of(each).startswith("fast::is_")):
        heights[each.name] = max([heights[each.name], *(heights[name] - 0.5 for name in names_in(each))])
    effects = (each for each in body if not is_definition(each))
    return (*sorted(definitions, key=lambda each: -heights[each.name]), *effects)


def _reads_a_change(body: Statements) -> bool:
    changed: set[Name] = set()
    for statement in body:
        if is_definition(statement) and not changed.isdisjoint(names_in(statement)):
            return True
        changed |= changed_by([statement])
    return False


def _interleaved(body: Statements, in_flight: Mapping[Local, int], otherwise: int) -> Iterator[Statement]:
    for statement in body:
        if isinstance(statement, ir.For) and statement.length:
            count = in_flight.get(statement.length, otherwise)
            yield from interleave((statement,), count) if count > 1 else [statement]
        else:
            yield with_blocks(statement, lambda block: _interleaved(block, in_flight, otherwise))


def _sparing_registers(body: Statements) -> Statements:
    """Each cut waits for the product that needs it, and each test until that has been started.

    A product waits for its sum's other term, so that the two stay together among the vectors in flight.
    """
    done: list[Statement] = []
    products: dict[Name, Statement] = {}  # and their cuts
    tests: dict[Name, Statement] = {}

    def release(waiting: dict[Name, Statement], names: Iterable[Name]) -> None:
        for name in list(names):
            if statement := waiting.pop(name, None):
                release(products, names_in(statement))
                done.append(statement)

    for statement in body:
        function = function_of(statement)
        if isinstance(statement, ir.Let) and (
            function == "fast::mul" or function.startswith(("fast::cut", "fast::is_"))
        ):
            (tests if function.startswith("fast::is_") else products)[statement.name] = statement
            continue
        if function.startswith("fast::") and not function.startswith(_SHORT_FORMS):
            release(tests, tests)  # a long form wants every register, so the tested values must be gone
        for waiting in (products, tests):
            release(waiting, names_in(statement) if is_definition(statement) else waiting)
        done.append(with_blocks(statement, _sparing_registers))
        if function.startswith("fast::"):
            release(tests, tests)
    for waiting in (products, tests):
        release(waiting, waiting)
    return tuple(done)
