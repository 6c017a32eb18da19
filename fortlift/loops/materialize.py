"""Turns a graph's operations into loops.

Each value is computed in the innermost loop of whatever needs it, one element at a time. The passes do the rest.
"""

from collections import ChainMap, Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from fortlift.diagnostics import Position, statements_behind
from fortlift.loops import ir
from fortlift.loops.ir import Address, Expr, Local, Statement, Statements, Sum
from fortlift.loops.walks import names_in
from fortlift.ops import READS, Op, Type, identity
from fortlift.tensor.arithmetic import Care
from fortlift.tensor.builder import constant_of
from fortlift.tensor.graph import Access, Array, Axis, Carry, Cell, Node, walk
from fortlift.tensor.patterns import made_from, term_of

_NOUNS = {Op.ADD: "sum", Op.SUB: "difference", Op.MUL: "product", Op.DIV: "quotient", Op.SELECT: "choice"}


@dataclass(frozen=True)
class Trip:
    """The loop over a tile's iterations of an axis."""

    axis: Axis
    counter: Local
    extent: Sum
    origin: Sum = field(default_factory=Sum)  # the iterations before the tile
    most: int | None = None


@dataclass(frozen=True)
class Strided:
    """An array whose subscripts the kernel works out itself."""

    pointer: ir.Pointer
    pitches: tuple[Sum, ...]  # in elements


@dataclass(frozen=True)
class Result:
    value: Node
    place: Address | Access
    in_loop: bool  # it is saved in each serial iteration, and not after them
    position: Position | None = None
    guard: Node | None = None
    combiner: Op | None = None
    fresh: Expr | bool = False  # where this holds, a reduction overwrites the place rather than combining with it


@dataclass(frozen=True)
class Pause:
    """The serial loops run in stretches, between which the carried values wait in memory."""

    first: Expr  # whether this is the first stretch
    last: Expr
    states: Mapping[Carry, Address | Access]


@dataclass(frozen=True)
class Work:
    """What a kernel does with one tile. A read is either `given`, or of one of the `arrays`."""

    parallel: Sequence[Trip]  # outermost first
    serial: Sequence[Trip]
    results: Sequence[Result]
    carries: Sequence[Carry] = ()
    given: Mapping[Node, Expr] = field(default_factory=dict)  # the values in windows and parameters
    arrays: Mapping[Array, Strided] = field(default_factory=dict)
    pauses: Sequence[Pause] = ()  # each divides the stretches of the one before
    summed: Mapping[Carry, Address] = field(default_factory=dict)  # carries whose terms are already added up there
    live: Node | None = None  # where this is false, an iteration may be skipped
    names: Mapping[Node, str] = field(default_factory=dict)
    care: Mapping[Node, Care] = field(default_factory=dict)


def materialize(work: Work) -> Statements:
    return _Materializer(work).statements()


class _Materializer:
    def __init__(self, work: Work) -> None:
        self._work = work
        self._trips = [*work.parallel, *work.serial]
        self._iterations = {trip.axis: trip.origin + trip.counter for trip in self._trips}
        self._block: list[Statement] = []
        self._known: ChainMap[Node, Expr] = ChainMap()
        self._constants: dict[Node, Expr] = {}
        self._in_place: dict[Node, Address] = {}  # values that need no store to get there
        self._totals: dict[int, Local] = {}  # by the number of the result
        roots = [*(result.value for result in work.results), *(carry.next for carry in work.carries)]
        self._uses = Counter([*roots, *(arg for node in walk(roots, through_subscripts=True) for arg in node.args)])
        self._finals = made_from(Op.FINAL, tuple(roots))

    def statements(self) -> Statements:
        self._nest(0, len(self._work.parallel), range(len(self._work.results)), self._parallel_point)
        return tuple(self._block)

    @contextmanager
    def _inner(self) -> Iterator[list[Statement]]:
        """Statements go to a new block meanwhile, and what they define is forgotten after it."""
        outer, self._block, self._known = self._block, [], self._known.new_child()
        yield self._block
        self._block, self._known = outer, self._known.parents

    # Loops

    def _nest(self, depth: int, end: int, results: Sequence[int], point: Callable[[], None]) -> None:
        """The loops from `depth` to `end`. A reduction runs in a local through the loops that its place ignores."""
        reductions = {
            number: (result, result.combiner)
            for number in results
            if (result := self._work.results[number]).combiner
            and number not in self._totals
            and self._depth(result.place) == depth
        }
        for number, (result, op) in reductions.items():
            type, place = result.value.type, result.place
            name = place.pointer.name if isinstance(place, Address) else place.array.name
            self._totals[number] = total = Local(f"{name}_so_far", type, mutable=True)
            self._block.append(ir.Let(total, ir.Constant(identity(op, type), type)))
        if depth == end:
            point()
        else:
            with self._inner() as body:
                self._nest(depth + 1, end, results, point)
            trip = self._trips[depth]
            self._block.append(ir.For(trip.counter, trip.extent, tuple(body), trip.most))
        for number, (result, op) in reductions.items():
            place, total = self._address(result.place), self._totals.pop(number)
            origins = statements_behind(result.position)
            overwrite, combine = (ir.Save(place, total, combiner, origins) for combiner in (None, op))
            if isinstance(result.fresh, bool):
                self._block.append(overwrite if result.fresh else combine)
            else:
                self._block.append(ir.When(result.fresh, (overwrite,), (combine,)))

    def _depth(self, place: Address | Access) -> int:
        """How many of the loops must be around the place."""
        varying = names_in(place) if isinstance(place, Address) else place.axes
        return max((n for n, t in enumerate(self._trips, 1) if t.axis in varying or t.counter in varying), default=0)

    def _parallel_point(self) -> None:
        work = self._work
        inner = [number for number, result in enumerate(work.results) if result.in_loop]
        self._skip_if_idle(in_serial_loops=False)
        for carry, sums in work.summed.items():
            total: Expr = ir.Load(sums)
            if repr(constant_of(carry.initial)) == "0.0":  # the sums began with that zero
                self._in_place[carry.final] = sums
            else:
                total = ir.Compute(Op.ADD, carry.final.type, (self._value(carry.initial), total))
            self._define(carry.final, total, carry.next.position)
        # A result that needs the end of the serial loops waits for a second pass through them.
        waits = any(work.results[number].value in self._finals for number in inner)
        running = self._resume(work.carries)
        self._serial_loops(running, [] if waits else inner)
        self._known.update({carry.final: local for carry, local in running.items()})
        if waits:
            needs_carries = made_from(Op.CARRY, tuple(work.results[number].value for number in inner))
            self._serial_loops(self._resume(work.carries if needs_carries else ()), inner)
        with self._inner() as ending:
            self._effects([number for number in range(len(work.results)) if number not in inner], {})
        for pause in work.pauses:
            suspend = tuple(ir.Save(self._address(pause.states[c]), local) for c, local in running.items())
            ending = [ir.When(pause.last, tuple(ending), suspend)] if ending or suspend else []
        self._block += ending

    def _resume(self, carries: Sequence[Carry]) -> dict[Carry, Local]:
        running = {carry: Local(_name_of(carry), carry.value.type, mutable=True) for carry in carries}
        if not (self._work.pauses and carries):
            for carry, local in running.items():
                self._block.append(ir.Let(local, self._value(carry.initial)))
            return running
        with self._inner() as start:
            for carry, local in running.items():
                start.append(ir.Put(local, self._value(carry.initial)))
        for pause in self._work.pauses:
            resume = tuple(ir.Put(local, ir.Load(self._address(pause.states[c]))) for c, local in running.items())
            start = [ir.When(pause.first, tuple(start), resume)]
        self._block += [*(ir.Let(local, None) for local in running.values()), *start]
        return running

    def _serial_loops(self, running: Mapping[Carry, Local], results: Sequence[int]) -> None:
        def point() -> None:
            self._known.update({carry.value: local for carry, local in running.items()})
            self._skip_if_idle(in_serial_loops=True)
            self._effects(results, running)

        if running or results:
            self._nest(len(self._work.parallel), len(self._trips), results, point)

    def _skip_if_idle(self, in_serial_loops: bool) -> None:
        live = self._work.live
        if live and any(trip.axis in live.axes for trip in self._work.serial) == in_serial_loops:
            self._block.append(ir.SkipUnless(self._value(live)))

    def _effects(self, results: Iterable[int], running: Mapping[Carry, Local]) -> None:
        """All values come before the first effect, so that none of them sees one."""
        effects: list[Statement] = []
        for number in results:
            result = self._work.results[number]
            value, origins = self._value(result.value), statements_behind(result.position)
            if result.combiner:
                effects.append(ir.Put(self._totals[number], value, result.combiner, origins))
            elif self._in_place.get(result.value) != result.place:
                guard = self._value(result.guard) if result.guard else None
                effects.append(ir.Save(self._address(result.place), value, None, origins, guard))
        for carry, local in running.items():
            is_plain = self._uses[carry.value] == self._uses[carry.next] == 1 and carry.next not in self._work.care
            term = term_of(carry) if is_plain else None
            value = self._value(term or carry.next)
            if isinstance(value, Local) and value.mutable:
                self._block.append(ir.Let(before := Local(f"{value.name}_before", value.type), value))
                value = before
            effects.append(
                ir.Put(local, value, carry.next.op if term else None, statements_behind(carry.next.position))
            )
        self._block += effects

    # Values

    def _value(self, root: Node) -> Expr:
        """Chains of operations can be too long for recursion."""
        pending = [root]
        while pending:
            node = pending[-1]
            if node in self._known:
                pending.pop()
            elif node in self._work.given:  # if it has operands, another core computed it
                self._define(node, self._work.given[node], None if node.args else node.position)
            elif missing := [arg for arg in node.args if arg not in self._known]:
                pending += reversed(missing)
            else:
                self._define(node, self._expression(node), node.position)
        return self._known[root]

    def _expression(self, node: Node) -> Expr:
        if (value := constant_of(node)) is not None:
            return self._constants.setdefault(node, ir.Constant(value, node.type))
        if node.op is Op.IOTA:
            return ir.Count(self._iterations[node.axis])
        if node.op in READS:
            return ir.Load(self._address(node.access))
        args = tuple(self._known[arg] for arg in node.args)
        return ir.Compute(node.op, node.type, args, self._work.care.get(node, Care.PLAIN))

    def _define(self, node: Node, value: Expr, position: Position | None) -> None:
        if not isinstance(value, Local | ir.Constant):
            names = self._work.names
            local = Local(names.get(node) or _noun(node, value), node.type, named=node in names)
            self._block.append(ir.Let(local, value, statements_behind(position)))
            value = local
        self._known[node] = value

    def _address(self, place: Address | Access) -> Address:
        if isinstance(place, Address):
            return place
        array, index = self._work.arrays[place.array], Sum()
        for subscript, pitch in zip(place.subscripts, array.pitches, strict=True):
            for factors, coefficient in (*subscript.terms, ((), subscript.constant)):
                term = pitch * coefficient
                for factor in factors:
                    term *= self._iterations[factor.axis] if factor.op is Op.IOTA else self._value(factor)
                index += term
        return Address(array.pointer, index)


def _name_of(carry: Carry) -> str:
    assert isinstance(carry.value.detail, Cell)
    return f"{carry.value.detail.name}_carried"


def _noun(node: Node, value: Expr) -> str:
    if node.op in READS:
        return f"{node.access.array.name}_value"
    if isinstance(value, ir.Count):
        return f"{node.axis.name}_count"
    return "condition" if node.type is Type.BOOL else _NOUNS.get(node.op, node.op.label)
