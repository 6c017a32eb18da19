"""Estimates how a core's compiler schedules a loop of a fast body, to choose where to split it."""

from collections.abc import Iterable
from dataclasses import dataclass

from fortlift.decompose.aie.fast import CROWDED, LONGEST_LIGHT
from fortlift.decompose.aie.plan import Costs
from fortlift.loops import ir
from fortlift.loops.ir import Expr, Name, Statement
from fortlift.loops.walks import function_of, names_in, operands, parts
from fortlift.ops import Op, Type

# Peano overlaps up to three passes of a loop, if one can then start every 27 cycles.
STAGES = 3
LONGEST_INTERVAL = 26  # with a margin

# The rest is fitted on the simulator's schedules of stencils and polynomials.
LOAD_LATENCY, SAVE_LATENCY, LOOP_START = 7, 4, 10
BYPASS = 2  # cycles of an operation's own latency that the next does not wait for
LOAD_SLOTS = 2.5
MASK_MOVES = 2  # that find the active lanes
SPILLING = 1.15  # by which a long pass is slower still
# For how many cycles an operation's values would fill all the vector registers. These err on the safe side.
_HELD = {"fast::cut f32": 4.0, "fast::cut_invariant f32": 7.5, "fast::mul f32": 3.7, "fast::add_closely f32": 3.0}
HELD_BY_A_SHIFT, HELD_BY_A_MOVE = 1.5, 1.0

# The forms that read their operands from accumulators, and those that leave their result in one.
_FROM_ACCUMULATORS = ("fast::add f32", "fast::add_closely", "fast::cut", "fast::is_")
_TO_ACCUMULATORS = ("fast::add f32", "fast::add_closely", "fast::mul f32")


@dataclass(frozen=True)
class LoopPace:
    """Of one vector's work."""

    slots: float  # the uses of the busiest, where the registers count as one
    latency: float
    is_light: bool
    has_call: bool

    def cycles(self, vectors: int, promised: int, in_flight: int) -> float:
        """For a loop over that many vectors, of which the compiler is sure of those `promised`."""
        passes, slots = vectors / in_flight, self.slots * in_flight
        alone = max(self.latency, CROWDED * self.slots) + slots - self.slots
        interval = max(slots, alone / min(STAGES, promised // in_flight))
        if interval <= LONGEST_INTERVAL and self.is_light:
            return LOOP_START + alone + (passes - 1) * interval
        return LOOP_START + passes * alone * (SPILLING if self.slots > LONGEST_INTERVAL else 1)

    def steady(self, promised: int, in_flight: int) -> ir.LoopCycles:
        one, two = (self.cycles(passes * in_flight, promised, in_flight) for passes in (1, 2))
        return ir.LoopCycles(2 * one - two, (two - one) / in_flight, self.has_call)


def pace_of(body: Iterable[Statement], lanes: int, costs: Costs) -> LoopPace:
    demand = _Demand(lanes, costs)
    ready: dict[Name, float] = {}
    longest = 0.0
    for statement in body:
        demand.add(statement)
        time = max((ready.get(name, 0) for name in names_in(statement)), default=0) + latency_of(statement, costs)
        if isinstance(statement, ir.Let):
            ready[statement.name] = time
        longest = max(longest, time)
    slots = max(demand.vector, demand.move, demand.others, demand.registers)
    return LoopPace(slots, longest, demand.is_light, demand.has_call)


def latency_of(statement: Statement, costs: Costs) -> float:
    own = 0 if isinstance(statement, ir.Let) else SAVE_LATENCY
    loads = sum(LOAD_LATENCY for part in parts(statement) if isinstance(part, ir.Load))
    uses = filter(None, (_use(part, costs) for part in parts(statement)))
    return own + loads + sum(max(1, costs.latency(*use) - BYPASS) for use in uses)


class _Demand:
    """Counts what statements ask of a core. Loads, stores and masks are counted together, as the `others`."""

    def __init__(self, lanes: int, costs: Costs) -> None:
        self._lanes, self._costs = lanes, costs
        self._in_accumulator: dict[Expr, bool] = {}  # the values that are in only one kind of register
        self.vector = self.others = self.registers = 0.0
        self.move = float(MASK_MOVES)
        self.is_light, self.has_call = True, False

    def add(self, statement: Statement) -> None:
        places = [self._count(part) for part in parts(statement)]
        if not isinstance(statement, ir.Let):
            self.others += 1
        elif places and places[0] is not None and not function_of(statement).startswith("fast::cut"):
            self._in_accumulator[statement.name] = places[0]

    def _count(self, value: Expr) -> bool | None:
        """Whether it ends in an accumulator, or None if it can go to either kind of register."""
        if isinstance(value, ir.Load):
            self.others += LOAD_SLOTS
            if value.address.index.constant % self._lanes == 0 and value.address.keeps_alignment(self._lanes):
                return None
            self.move, self.registers = self.move + 1, self.registers + HELD_BY_A_SHIFT
            return False
        if not (use := _use(value, self._costs)):
            self.others += isinstance(value, ir.Compute)
            return None
        row, cycles = " ".join(use), self._costs.cycles(*use)
        vector, move = self._costs.slots(*use) if cycles <= LONGEST_LIGHT else (0, cycles / 2)  # half is waits
        self.is_light &= cycles <= LONGEST_LIGHT
        if isinstance(value, ir.Compute):  # a careful form, whose tests are masks
            self.has_call |= cycles > LONGEST_LIGHT
            self.others += cycles - 1
        wanted = row.startswith(_FROM_ACCUMULATORS)
        for each in operands(value):
            if self._in_accumulator.get(each, wanted) != wanted:
                del self._in_accumulator[each]
                self.move += 1
        self.vector, self.move = self.vector + vector, self.move + move
        self.registers += _HELD.get(row, HELD_BY_A_MOVE * move)
        return row.startswith(_TO_ACCUMULATORS)


def _use(value: Expr, costs: Costs) -> tuple[str, str] | None:
    """Its row in the table of costs, where a difference goes by the sum's. The logic of masks has none."""
    match value:
        case ir.Invoke(function, (first, *_)):
            use = function.partition("<")[0].replace("::sub", "::add"), first.type.value
        case ir.Compute(op, type, args) if type is not Type.BOOL or args[0].type is not Type.BOOL:
            sides = [type] if op is Op.SELECT else [args[0].type, type] if op is Op.CONVERT else [args[0].type]
            use = op.label, max(sides, key=lambda side: (side.bytes, side.is_real)).value
        case _:
            return None
    return use if costs.offers(*use) else None
