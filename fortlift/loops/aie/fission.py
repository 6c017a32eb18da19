"""Splits a loop over vectors into parts that are short enough to be pipelined.

The parts go through a block of the row in turn, and what one leaves for a later one waits on the stack.
"""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

from fortlift.decompose.aie.fast import FEWEST_IN_A_BLOCK
from fortlift.decompose.aie.plan import FastBody
from fortlift.loops import ir
from fortlift.loops.aie.doubts import is_note
from fortlift.loops.aie.pace import LoopPace, pace_of
from fortlift.loops.ir import Address, Expr, Local, Name, Pointer, Statement, Statements, Sum
from fortlift.loops.walks import changed_by, copied, function_of, is_definition, names_in, parts
from fortlift.ops import Type

BLOCKS = (36, 32, 24, 18, 16, 12, 8, 6, FEWEST_IN_A_BLOCK)  # in vectors
TYPICAL_ROW = 12  # vectors, unless there is room for more
BLOCK_START = 20  # cycles
MOST_STEPS = 24  # in a part, if it can end sooner; this bounds the search
_REPEATED = ("fast::cut", "fast::is_", "fast::lanes_below")
_WORDS = (Type.F32, Type.I32)


@dataclass(frozen=True)
class Fission:
    statements: Statements
    in_flight: dict[Local, int]  # by the length of each loop over vectors in them


def split(loop: ir.For, fast: FastBody, doubts: Local) -> Fission:
    """In the way that the estimate says is fastest, which may be not at all. The loop is straight."""
    assert loop.length
    assert loop.most
    room, typical = loop.most // loop.step, max(TYPICAL_ROW, loop.most // loop.step)
    whole = pace_of(loop.body, loop.step, fast.costs)
    least, count = _quickest(whole, typical, room, fast.in_flight)
    if fast.spare_bytes and room >= FEWEST_IN_A_BLOCK and not _works_in_place(loop):
        steps = _Steps(loop, fast, doubts)
        for block in BLOCKS:
            cycles, spans = steps.best_parts(min(block, typical))
            if len(spans) == 1 or (BLOCK_START + cycles) * max(1, typical / block) > least:
                break
            rows = steps.rows(spans)
            if sum(row.element_bytes for row in set(rows.values())) * block * loop.step <= fast.spare_bytes:
                return _in_parts(loop, steps, spans, rows, block)
    new: dict[Name, Expr] = {loop.length: (own := replace(loop.length))}
    body = tuple(copied(each, new) for each in loop.body)
    return Fission((replace(loop, length=own, body=body, pace=whole.steady(room, count)),), {own: count})


def _works_in_place(loop: ir.For) -> bool:
    """A short block runs on into the next, and so does some lanes twice."""
    read = {part.address.pointer for each in loop.body for part in parts(each) if isinstance(part, ir.Load)}
    return not read.isdisjoint(changed_by(loop.body))


def _quickest(pace: LoopPace, vectors: int, room: int, most_in_flight: int) -> tuple[float, int]:
    """The cycles, and the vectors in flight. No pass may run past the `room`."""
    counts = (2**power for power in range(most_in_flight.bit_length()))
    return min((pace.cycles(vectors, room, count), count) for count in counts if room % count == 0)


@dataclass(frozen=True)
class _Span:
    start: int
    end: int
    in_flight: int
    pace: ir.LoopCycles


class _Steps:
    """The statements that are done once, in order. The others are cheap, and each part that needs one repeats it."""

    def __init__(self, loop: ir.For, fast: FastBody, doubts: Local) -> None:
        assert loop.most
        self._body, self._fast, self._room = loop.body, fast, loop.most // loop.step
        self._operands = [names_in(each) for each in loop.body]
        self._places = {each.name: place for place, each in enumerate(loop.body) if isinstance(each, ir.Let)}
        self._repeated = {place for place in self._places.values() if _is_cheap(loop.body[place])}
        notes = [place for place, each in enumerate(loop.body) if is_note(each, doubts)]
        self._steps = [self._closure(place) for place in sorted(set(range(len(loop.body))) - self._repeated - {*notes})]
        self._homes = {max(step): number for number, step in enumerate(self._steps)}
        self._add_notes(notes)
        self._last_reader = {place: number for number, step in enumerate(self._steps) for place in self._reads(step)}
        self._ends = self._possible_ends(changed_by(loop.body) - {doubts})
        trial = {name: _row_of(name.type) for name in self._places}
        self._pace = cache(lambda start, end: pace_of(self.part(start, end, trial, Sum()), loop.step, fast.costs))

    def _closure(self, place: int) -> set[int]:
        repeated = (each for each in self._reads({place}) if each in self._repeated)
        return {place}.union(*map(self._closure, repeated))

    def _reads(self, places: set[int]) -> set[int]:
        return {self._places[name] for place in places for name in self._operands[place] if name in self._places}

    def _add_notes(self, notes: Sequence[int]) -> None:
        """A value is tested where it is first used, since it is at hand there and nothing waits for the test."""
        first_reader = {
            each: number for number, step in reversed([*enumerate(self._steps)]) for each in self._reads(step)
        }
        for closure in map(self._closure, notes if self._steps else ()):
            numbers = (first_reader.get(each, self._homes.get(each, 0)) for each in self._reads(closure))
            self._steps[max(numbers, default=0)] |= closure

    def _possible_ends(self, changed: set[Name]) -> list[int]:
        """Only a plain vector can wait on the stack, and all that touch something changed must stay together."""
        wholes = {each.value.of for each in self._body if is_definition(each) and isinstance(each.value, ir.Member)}
        bonds = [
            (self._homes[place], self._last_reader.get(place, 0))
            for name, place in self._places.items()
            if place in self._homes and (name in wholes or not (name.vector and name.type in _WORDS))
        ]
        users: dict[Name, list[int]] = defaultdict(list)
        for number, step in enumerate(self._steps):
            for name in changed.intersection(name for place in step for name in self._operands[place]):
                users[name].append(number)
        bonds += [(numbers[0], numbers[-1]) for numbers in users.values()]
        inside = {end for first, last in bonds for end in range(first + 1, last + 1)}
        return [end for end in range(len(self._steps) + 1) if end not in inside]

    def best_parts(self, vectors: int) -> tuple[float, list[_Span]]:
        best: dict[int, tuple[float, list[_Span]]] = {0: (0, [])}
        for before, end in itertools.pairwise(self._ends):
            best[end] = math.inf, []
            for start in (each for each in self._ends if min(before, end - MOST_STEPS) <= each < end):
                # A wider pass may read lanes that no part wrote, and a call's time would depend on that junk.
                pace = self._pace(start, end)
                cycles, count = _quickest(pace, vectors, self._room, 1 if pace.has_call else self._fast.in_flight)
                if (total := best[start][0] + cycles) < best[end][0]:
                    best[end] = total, [*best[start][1], _Span(start, end, count, pace.steady(self._room, count))]
        return best[self._ends[-1]]

    def _left(self, start: int, end: int) -> list[int]:
        """The values that these steps leave for later ones."""
        return [place for place, home in self._homes.items() if start <= home < end <= self._last_reader.get(place, 0)]

    def _name(self, place: int) -> Name:
        let = self._body[place]
        assert isinstance(let, ir.Let)
        return let.name

    def rows(self, spans: Sequence[_Span]) -> dict[Name, Pointer]:
        """Where each value waits. A row is used again in the parts after the last that reads it."""
        rows: dict[Name, Pointer] = {}
        last_readers: dict[Pointer, int] = {}
        for span in spans:
            for place in self._left(span.start, span.end):
                name = self._name(place)
                free = (row for row, last in last_readers.items() if last < span.start and row.type is name.type)
                rows[name] = next(free, None) or _row_of(name.type)
                last_readers[rows[name]] = self._last_reader[place]
        return rows

    def part(self, start: int, end: int, rows: Mapping[Name, Pointer], index: Sum) -> Iterator[Statement]:
        places, left = set[int]().union(*self._steps[start:end]), self._left(start, end)
        for name in map(self._name, sorted(self._reads(places) - places)):
            yield ir.Let(name, ir.Load(Address(rows[name], index, Sum(1))))
        for place in sorted(places):
            yield self._body[place]
            if place in left:
                yield ir.Save(Address(rows[self._name(place)], index, Sum(1)), self._name(place))


def _row_of(type: Type) -> Pointer:
    return Pointer("waiting", type, type.bytes, written=True, aligned=True)


def _is_cheap(statement: Statement) -> bool:
    is_leaf = is_definition(statement) and isinstance(statement.value, ir.Load | ir.Count)
    return is_leaf or function_of(statement).startswith(_REPEATED)


def _in_parts(
    loop: ir.For, steps: _Steps, spans: Sequence[_Span], rows: Mapping[Name, Pointer], vectors: int
) -> Fission:
    assert loop.length
    assert loop.most
    widest = max(span.in_flight for span in spans)
    vectors -= vectors % widest
    block, start, end = Local("block"), Local("start"), Local("end")

    def start_of(number: Sum) -> Expr:
        return ir.Invoke("fast::block_start", (loop.extent, Sum(vectors), Sum(widest), number))

    origin, size = Sum.of(start) * loop.step, vectors * loop.step
    body: list[Statement] = [
        ir.Let(start, start_of(Sum.of(block))),
        ir.Let(end, ir.Invoke("core::at_most", (loop.extent, Sum.of(start_of(Sum(1) + block)) * loop.step))),
    ]
    in_flight = {}
    for span in spans:
        counter, length, in_block = loop.counter, replace(loop.length), Local("in_block")
        new: dict[Name, Expr] = {counter: origin + counter, in_block: counter, loop.length: length}
        part = tuple(copied(each, new) for each in steps.part(span.start, span.end, rows, Sum.of(in_block)))
        body.append(
            ir.For(counter, Sum.of(end) - origin, part, min(loop.most, size), loop.step, length, pace=span.pace)
        )
        in_flight[length] = span.in_flight
    blocks = ir.For(block, Sum.of(ir.Invoke("fast::blocks_in", (loop.extent, Sum(vectors)))), tuple(body))
    reserved = (ir.Reserve(row, size) for row in dict.fromkeys(rows.values()))
    return Fission((*reserved, blocks), in_flight)
