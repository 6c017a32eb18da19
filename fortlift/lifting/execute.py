"""Runs a nest's statements once, on symbols. Both arms of an IF run, and a select joins them."""

from collections.abc import Sequence
from dataclasses import replace

from fortlift.diagnostics import KeepOnCpu
from fortlift.frontend.nest import Assign, Block, Const, If, Leave, Loop, Nest, Ref, Stmt, Variable
from fortlift.frontend.nest_walk import references, statements_in
from fortlift.lifting import survey
from fortlift.lifting.classify import live_nodes
from fortlift.lifting.conditions import Weakening
from fortlift.lifting.dependence import is_parameter
from fortlift.lifting.memory import RunPlace
from fortlift.lifting.trace import JUMP, Switches, Trace, TracedLoop
from fortlift.lifting.uncounted import ITERATIONS_IN_A_ROUND
from fortlift.lifting.values import HeldScalar, Values
from fortlift.lifting.variables import Variables
from fortlift.ops import Op, Type
from fortlift.tensor.builder import Builder, constant_of
from fortlift.tensor.graph import Access, Assumption, Axis, Carry, Cell, Node, Store

# An inner loop with constant bounds is unrolled while its body is copied at most so often. The allowance is greater
# where that makes the subscripts of a small private array constant.
MOST_COPIES = 9
MOST_COPIES_FOR_PRIVATE_ARRAYS = 256
MOST_NODES = 50_000


def execute(build: Builder, nest: Nest, real8: str) -> Trace:
    """A scalar that is set only under a switch seems to be carried. A second run, which knows the switch, can tell."""
    variables = Variables(real8)
    trace = _Run(build, nest, variables, {}).trace()
    if trace.switches:
        live = live_nodes(trace)
        cells = (carry.value.detail for loop in trace.loops for carry in loop.live_carries(live))
        if any(isinstance(cell, Cell) and cell.variable in trace.switches for cell in cells):
            return _Run(build, nest, variables, trace.switches).trace()
    return trace


def _left(label: str) -> HeldScalar:
    """Whether the block of that label has been left."""
    return HeldScalar(f"{JUMP} {label}", Type.BOOL)


def _stopped_at(loop: Loop, type: Type) -> HeldScalar:
    """What the index will be after a loop that can be left, if no further iteration reaches its end."""
    return HeldScalar(loop.index.name, type)


class _Run:
    def __init__(self, build: Builder, nest: Nest, variables: Variables, switches: Switches) -> None:
        self._build = build
        self._nest = nest
        self._variables = variables
        self._values = Values(build, nest, variables)
        self._memory = self._values.memory
        self._loops: list[TracedLoop] = []
        self._copies = 1
        self._switches = switches
        self._uniform = Weakening(build, lambda atom: is_parameter([atom], ()))
        self._assigned_if: dict[Variable, Node] = {}
        self._unsaved: dict[Variable, None] = {}  # live after the nest, and assigned in the open span

    def trace(self) -> Trace:
        outside = RunPlace((), self._build.true, self._build.true)
        self._statements(self._nest.body, outside)
        self._end_span(outside, ())
        results = {*self._values.reductions.combiners, *map(self._variables.array, self._nest.live_out)}
        loops = sorted(self._loops, key=lambda loop: len(loop.outer))
        switches = {each: node for each, node in self._assigned_if.items() if node is not self._build.true}
        spans, touches = tuple(self._memory.spans), tuple(self._memory.touches)
        return Trace(spans, tuple(loops), touches, frozenset(results), self._values.assumptions.made, switches)

    def _statements(self, body: Sequence[Stmt], place: RunPlace) -> None:
        for number, statement in enumerate(body, 1):
            with self._build.at(None if isinstance(statement, Block | Leave) else statement.position):
                self._statement(statement, place)
            if len(self._build) > MOST_NODES:
                raise KeepOnCpu(
                    f"its body has more than {MOST_NODES} operations; move independent parts to other loops"
                )
            if labels := survey.escapes([statement]):
                return self._branch(self._has_left(labels), (), body[number:], place)

    def _statement(self, statement: Stmt, place: RunPlace) -> None:
        values = self._values
        match statement:
            case Assign(_, value, position, objection, is_required=True):
                if not values.assumptions.assume(Assumption(values.evaluate(value, place), objection), place.mask):
                    raise KeepOnCpu(objection, position)
            case Assign(target, value, _, objection) if objection:
                values.expected[target.variable] = Assumption(values.evaluate(value, place), objection)
            case Assign(target, value, position):
                values.assign(target, values.evaluate(value, place), place, position)
                self._note_assignment(target.variable, place)
            case If():
                self._if(statement, place)
            case Loop():
                self._loop(statement, place)
            case Block(label, body):
                values.scalars[_left(label)] = self._build.false
                self._statements(body, place)
            case Leave(label):
                values.scalars[_left(label)] = self._build.true

    def _note_assignment(self, variable: Variable, place: RunPlace) -> None:
        if variable.home and not variable.rank:
            earlier = self._assigned_if.get(variable, self._build.false)
            self._assigned_if[variable] = self._build.apply(Op.OR, earlier, self._uniform.of(place.mask))
        if variable in self._nest.live_out and not self._values.is_reduction(variable):
            self._unsaved[variable] = None

    def _if(self, statement: If, place: RunPlace) -> None:
        values = self._values
        condition = values.evaluate(statement.condition, place)
        match statement:
            case If(_, (Assign(Ref(variable, subscripts), value, position),), ()) if values.is_reduction(variable):
                lazily = replace(place, lazy=True)
                access = values.access(variable, [values.evaluate(each, lazily) for each in subscripts], place)
                candidate = values.evaluate(value, lazily)
                if extremum := values.reductions.extremum(access, condition, candidate):
                    return values.reductions.assign(access, extremum, place, position)
        self._branch(condition, statement.then, statement.otherwise, place)

    def _has_left(self, labels: list[str]) -> Node:
        left = self._build.false
        for label in labels:
            left = self._build.apply(Op.OR, left, self._values.scalars[_left(label)] or self._build.false)
        return left

    def _branch(self, condition: Node, then: Sequence[Stmt], otherwise: Sequence[Stmt], place: RunPlace) -> None:
        build, values = self._build, self._values
        if (known := constant_of(condition)) is not None:
            return self._statements(then if known else otherwise, place)
        if self._is_unconditional(place) and any(isinstance(s, Loop) for s in statements_in((*then, *otherwise))):
            self._save_last_values(place)  # a loop ends the span, and by then the place is conditional
        before, after = values.scalars, []
        arms = [replace(place, mask=build.both(place.mask, each)) for each in (condition, build.negation(condition))]
        for arm, body in zip(arms, (then, otherwise), strict=True):
            values.scalars = before.new_child()
            self._statements(body, arm)
            after.append(values.scalars)
        values.scalars = before
        joined = {}
        for scalar in {**after[0].maps[0], **after[1].maps[0]}:
            # What is known in an arm tells the earlier value of a scalar that is set under a switch.
            is_switched = scalar.variable in self._switches
            yes, no = (
                held[scalar]
                if scalar in (held.maps[0] if is_switched else held)
                else self._earlier(scalar, arm if is_switched else place)
                for held, arm in zip(after, arms, strict=True)
            )
            joined[scalar] = build.select(condition, yes, no) if yes and no else yes or no
            if scalar.variable and (value := joined[scalar]):
                build.names.setdefault(value, scalar.label)
        values.scalars.update(joined)

    def _earlier(self, scalar: HeldScalar, place: RunPlace) -> Node | None:
        """The value so far, which the statements to come may or may not use."""
        return self._values.current(scalar, replace(place, lazy=True))

    def _loop(self, loop: Loop, place: RunPlace) -> None:
        build, values = self._build, self._values
        if loop.is_uncounted:
            loop = replace(loop, stop=Const(ITERATIONS_IN_A_ROUND, Type.I32))
        start, stop, step = (values.evaluate(each, place) for each in (loop.start, loop.stop, loop.step))
        axis = Axis(loop.index.name, start, stop, step, spelling=loop.index.spelling)
        trips = build.trip_count(axis)
        # What the loop makes private gets its outer value back afterwards.
        shared = {scalar: values.scalars.get(scalar) for each in loop.private for scalar in values.scalars_of(each)}
        unset = [scalar for scalar in shared if scalar not in values.scalars]
        if survey.escapes(loop.body):
            values.scalars[_stopped_at(loop, start.type)] = start
        if loop.is_uncounted:
            self._leave_unless_reached(loop, place)
            self._roll(loop, axis, place)
        elif isinstance(count := constant_of(trips), int) and self._unrolls(loop, count, place):
            self._unroll(loop, axis, count, place)
        else:
            self._roll(loop, self._reached(axis, loop, place), place)
        for variable in loop.private:
            values.end_private(variable)
        values.scalars.update(shared)
        for scalar in unset:
            del values.scalars[scalar]
        past = build.apply(Op.ADD, start, build.apply(Op.MUL, build.convert(trips, start.type), step))
        self._set_index(loop, values.scalars.pop(_stopped_at(loop, start.type), None) or past)
        self._note_assignment(loop.index, place)

    def _leave_unless_reached(self, loop: Loop, place: RunPlace) -> None:
        """Where the run does not come to a loop that has no count, its values might keep it going for ever."""
        build, labels = self._build, survey.escapes(loop.body)
        if not labels:
            raise KeepOnCpu(f"nothing ends the loop at {loop.position.seen_from(self._nest.position)}")
        skipped = build.negation(build.both(place.mask, place.in_range))
        self._values.scalars[_left(labels[0])] = build.apply(Op.OR, self._has_left(labels[:1]), skipped)

    def _set_index(self, loop: Loop, value: Node) -> None:
        self._values.scalars.update(dict.fromkeys(self._values.scalars_of(loop.index), value))

    def _unrolls(self, loop: Loop, count: int, place: RunPlace) -> bool:
        if not place.loops and loop.index.home:  # the user's outermost loop is what the cores share
            return False
        # Unrolled, an array statement would read what it has just written.
        if loop.unordered and self._reads_what_it_writes(loop):
            return False
        arrays = {ref.variable for ref in references(loop.body) if ref.subscripts}
        if any(self._values.scalars_of(variable) for variable in arrays):
            return count * self._copies <= MOST_COPIES_FOR_PRIVATE_ARRAYS
        return count * self._copies <= (MOST_COPIES if place.loops else 0)

    @staticmethod
    def _reads_what_it_writes(loop: Loop) -> bool:
        targets = {each.target for each in statements_in(loop.body) if isinstance(each, Assign)}
        written = {target.variable for target in targets if target.subscripts}
        return any(ref.variable in written and ref not in targets for ref in references(loop.body))

    def _unroll(self, loop: Loop, axis: Axis, count: int, place: RunPlace) -> None:
        build, copies = self._build, self._copies
        self._copies *= count
        for number in range(count):
            steps = build.apply(Op.MUL, build.splat(number, axis.step.type), axis.step)
            self._iteration(loop, build.apply(Op.ADD, axis.start, steps), axis.step, place)
        self._copies = copies

    def _iteration(self, loop: Loop, index_value: Node, step: Node, place: RunPlace) -> None:
        build, values = self._build, self._values
        for variable in loop.private:
            values.make_private(variable, place.loops)
        self._set_index(loop, index_value)
        labels = survey.escapes(loop.body)
        self._branch(self._has_left(labels), (), loop.body, place)
        if earlier := values.scalars.get(stopped := _stopped_at(loop, step.type)):
            following = build.apply(Op.ADD, index_value, step)
            values.scalars[stopped] = build.select(self._has_left(labels), earlier, following)

    def _reached(self, axis: Axis, loop: Loop, place: RunPlace) -> Axis:
        """The axis, with no iterations where the loop is not reached: its bounds may be nonsense there."""
        build = self._build
        if not all(map(self._memory.is_addressable, (axis.start, axis.stop, axis.step))):
            raise KeepOnCpu(
                f"the bounds of the loop at {loop.position.seen_from(self._nest.position)} come from real numbers or "
                "from values that the nest itself stores or accumulates; "
                "if they can be known before the nest, work them out there, into integers"
            )
        reached = build.both(place.in_range if axis.varies_along else build.true, self._memory.known_part(place.mask))
        if not axis.varies_along and reached.axes:
            return axis
        before = build.convert(build.apply(Op.SUB, axis.start, axis.step), axis.stop.type)
        return replace(axis, stop=build.select(reached, axis.stop, before))

    def _roll(self, loop: Loop, axis: Axis, place: RunPlace) -> None:
        """Runs the body once, for any iteration, with a carried value for each scalar that it changes."""
        build, values = self._build, self._values
        inside = replace(place, loops=(*place.loops, axis), in_range=build.both(place.in_range, build.in_range(axis)))
        assigned = (each for each in survey.assigned(loop.body) if each not in loop.private)
        changed = [scalar for variable in assigned for scalar in values.scalars_of(variable)]
        if labels := survey.escapes(loop.body):
            changed += (*map(_left, labels), _stopped_at(loop, axis.start.type))
        initial = {scalar: self._earlier(scalar, place) for scalar in changed}
        self._end_span(place, inside.loops)
        cells = {scalar: Cell(scalar.label, scalar.variable) for scalar in changed}
        carried = {scalar: build.carried(Op.CARRY, cells[scalar], scalar.type, inside.loops) for scalar in changed}
        values.scalars.update({each: self._switched(each, value, initial[each]) for each, value in carried.items()})

        self._iteration(loop, build.index_value(axis), axis.step, inside)

        self._end_span(inside, place.loops)
        carries = []
        for scalar, value in carried.items():
            final = build.carried(Op.FINAL, cells[scalar], scalar.type, place.loops)
            start = initial[scalar] or build.splat(0, scalar.type)
            carries.append(Carry(value, start, values.scalars.get(scalar) or value, final))
            values.scalars[scalar] = self._switched(scalar, final, initial[scalar])
        traced = TracedLoop(axis, place.loops, tuple(carries), loop.unordered, loop.position)
        if loop.is_uncounted:
            traced = replace(traced, in_range=place.in_range, left=self._has_left(labels))
        self._loops.append(traced)

    def _switched(self, scalar: HeldScalar, value: Node, initial: Node | None) -> Node:
        """While its switch is off, a scalar keeps the value that it had before the loop."""
        switch = self._switches.get(scalar.variable) if scalar.variable else None
        return self._build.select(switch, value, initial) if switch and initial else value

    def _end_span(self, place: RunPlace, next_loops: tuple[Axis, ...]) -> None:
        self._save_last_values(place)
        self._values.reductions.forget()
        self._memory.begin_span(next_loops)

    def _is_unconditional(self, place: RunPlace) -> bool:
        return place.mask is self._build.true and place.in_range is self._build.true

    def _save_last_values(self, place: RunPlace) -> None:
        for variable in self._unsaved:
            self._save_last_value(variable, place)
        self._unsaved.clear()

    def _save_last_value(self, variable: Variable, place: RunPlace) -> None:
        """Stores a scalar that is used after the nest, in the last iteration of the loops around."""
        build = self._build
        if not self._is_unconditional(place):
            raise KeepOnCpu(
                f"the value of {variable.spelling} may be used after the loop, and no one iteration is sure to set it "
                "last; if it is not needed, make it private"
            )
        last = build.true
        for axis in place.loops:
            number = build.apply(Op.ADD, build.convert(build.iota(axis), Type.I64), build.splat(1, Type.I64))
            last = build.both(last, build.apply(Op.EQ, number, build.trip_count(axis)))
        for scalar in self._values.scalars_of(variable):
            if value := self._values.scalars.get(scalar):
                access = Access(self._variables.array(variable))
                self._memory.add_result(Store(access, value, last, place.loops, self._nest.position))
