"""Finds what a statement adds to a reduction, so that no iteration needs the running value."""

from dataclasses import replace

from fortlift.diagnostics import KeepOnCpu, Position
from fortlift.frontend.nest import Home, Reduction, Variable
from fortlift.lifting.bins import over_bins
from fortlift.lifting.memory import RunPlace, SymbolicMemory
from fortlift.ops import Op, Type, identity
from fortlift.tensor.builder import Builder
from fortlift.tensor.graph import Access, Array, Cell, Node, Store, walk


def _survives_narrowing(combiner: Op, wide: Type, narrow: Type) -> bool:
    """Whether a term may be narrowed before it is combined, where the text narrows the result."""
    if (wide, narrow) == (Type.I64, Type.I32):
        return combiner not in (Op.MIN, Op.MAX)
    return (wide, narrow) == (Type.F64, Type.F32)


def _before_wrapping(value: Node, running: Node) -> Node | None:
    """What an assignment cuts down to the variable's kind, if that is 1 or 2."""
    match value, running.detail:
        case Node(Op.SAR, _, (Node(Op.SHL, _, (whole, spare)), count)), Cell(_, Variable(home=Home(size=size))):
            return whole if spare is count and count.detail == 32 - 8 * size else None
    return None


def _misfit(array: Array, value: Node, running: Node, line: str) -> str:
    """Why an assignment is no step of its reduction."""
    name = array.shown
    if running not in walk([value], through_subscripts=True):
        return f"{line} overwrites {name}, which its reduction can only combine with a term"
    if (value.op is Op.CONVERT or _before_wrapping(value, running)) and running in walk([value]):
        return (
            f"{line} converts {name} to another type and back for each term, so the order of the terms matters; "
            f"if each term may be converted by itself, give it the type of {name}"
        )
    if sum(node.args.count(running) for node in walk([value])) > 1:
        return f"{line} uses {name} in the term that it combines with {name}, so the order of the terms matters"
    return (
        f"{line} does not update {name} with the operator of its reduction alone; "
        "if the clause names the wrong operator, correct it"
    )


class Reductions:
    def __init__(self, build: Builder, memory: SymbolicMemory, named: dict[Array, Reduction], nest: Position) -> None:
        self._nest = nest
        self._build = build
        self._memory = memory
        # .eqv. is the exclusive or of the negated terms.
        self.combiners = {array: Op.XOR if each.op is Op.EQ else each.op for array, each in named.items()}
        self._large = {array for array, each in named.items() if each.may_be_large}
        self._running: dict[Access, Node] = {}

    def running_value(self, access: Access) -> Node:
        """A placeholder. If one is left in the graphs, the loop used the variable for more than reducing."""
        if access not in self._running:
            cell = Cell(access.array.name, access.array.variable)
            self._running[access] = self._build.carried(Op.CARRY, cell, access.array.type, ())
        return self._running[access]

    def forget(self) -> None:
        """From here on, a copy of a running value is stale."""
        self._running.clear()

    def extremum(self, access: Access, condition: Node, value: Node) -> Node | None:
        """`if (x > top) top = x` as `max(top, x)`, and likewise for min."""
        running, combiner = self.running_value(access), self.combiners[access.array]
        ordered = {Op.MAX: (running, value), Op.MIN: (value, running)}.get(combiner)
        if condition.op in (Op.LT, Op.LE) and condition.args == ordered:
            return self._build.apply(combiner, running, value)
        return None

    def assign(self, access: Access, value: Node, place: RunPlace, position: Position) -> None:
        build, array = self._build, access.array
        combiner = self.combiners[array]
        nothing = build.splat(identity(combiner, array.type), array.type)
        term = self._term(value, self.running_value(access), combiner, nothing)
        if term is None:
            raise KeepOnCpu(_misfit(array, value, self.running_value(access), position.seen_from(self._nest)), position)
        for other in [each for each in self._running if each.array is array]:
            if build.same_element(other, access) is not build.false:
                del self._running[other]
        term = build.select(build.both(place.in_range, place.mask), term, nothing)
        store = Store(access, term, build.true, place.loops, position, combiner)
        spans_every_loop = access.axes and access.axes >= set(place.loops)
        if spans_every_loop or not all(map(self._memory.is_addressable, access.atoms)):
            if array in self._large:
                guard = build.both(place.in_range, self._memory.known_part(place.mask))
                store = replace(store, guard=guard, host_combiner=combiner)
            else:
                store = over_bins(build, store, self._memory.is_addressable, build.true)
            self._memory.begin_span(store.axes)
            self._memory.add_result(store)
            self._memory.begin_span(place.loops)
        else:
            self._memory.add_result(store)

    def _term(self, value: Node, running: Node, combiner: Op, nothing: Node) -> Node | None:
        """The t for which value is `running combiner t`."""
        build = self._build
        if value is running:
            return nothing
        if value is {Op.AND: build.false, Op.OR: build.true}.get(combiner):
            return value
        if value.op is Op.CONVERT and _survives_narrowing(combiner, value.args[0].type, value.type):
            (wide,) = value.args
            nothing_wide = build.splat(identity(combiner, wide.type), wide.type)
            term = self._term(wide, build.convert(running, wide.type), combiner, nothing_wide)
            return term and build.convert(term, value.type)
        if combiner not in (Op.MIN, Op.MAX) and (whole := _before_wrapping(value, running)):
            return self._term(whole, running, combiner, nothing)  # storing the result cuts it down too
        # Just one operand may hold the running value, and the other is the term or a part of it.
        holds = [running in walk([arg], through_subscripts=True) for arg in value.args]
        if value.op is Op.SELECT and not holds[0]:
            yes, no = (self._term(arm, running, combiner, nothing) for arm in value.args[1:])
            return yes and no and build.select(value.args[0], yes, no)
        if sorted(holds) != [False, True]:
            return None
        inner, other = value.args if holds[0] else value.args[::-1]
        if (combiner, value.op, holds[0]) == (Op.ADD, Op.SUB, True):
            other = build.apply(Op.NEG, other)
        elif (combiner, value.op, inner.type) == (Op.XOR, Op.EQ, Type.BOOL):
            other = build.negation(other)
        elif value.op is not combiner:
            return None
        rest = self._term(inner, running, combiner, nothing)
        return other if rest is nothing else rest and build.apply(combiner, rest, other)
