"""Collects the nest's statements, and makes its local variables."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice

from fortlift.diagnostics import KeepOnCpu, Position
from fortlift.frontend.lowering.algebra import ONE
from fortlift.frontend.nest import Apply, Assign, Const, Expr, If, Loop, Ref, Stmt, Variable
from fortlift.frontend.nest_walk import references, walk
from fortlift.ops import Op, Type

MAX_STEPS = 100_000  # statements, operands and inlined calls in one nest
_SMALL = 8  # nodes of an expression that may be written more than once


class Emitter:
    def __init__(self, position: Position) -> None:
        self.position = position
        self.statements: list[Stmt] = []
        self.fixed: set[Variable] = set()  # that keep their value for as long as anything made now can read them
        self.assigned: set[Variable] = set()
        self.may_reduce: dict[Variable, Op] = {}  # as in `Nest`
        self.fresh: list[list[Variable]] = [[]]  # made outside all loops, then within each open loop
        self._counts: dict[str, int] = {}
        self._steps = 0

    @property
    def in_loop(self) -> bool:
        return len(self.fresh) > 1

    def spend(self) -> None:
        """Inlining and unrolling can multiply the work without end."""
        self._steps += 1
        if self._steps > MAX_STEPS:
            raise KeepOnCpu("the loop is too large once its procedures are inlined; split it into several")

    def name(self, wanted: str) -> str:
        wanted = wanted.replace("$", "_")
        name = wanted
        while name in self._counts:
            self._counts[wanted] += 1
            name = f"{wanted}_{self._counts[wanted]}"
        self._counts[name] = 1
        return name

    def local(self, name: str, type: Type) -> Ref:
        return Ref(Variable(self.name(name), type))

    def emit(self, statement: Stmt) -> None:
        self.spend()
        self.statements.append(statement)

    def assign(self, target: Ref, value: Expr) -> None:
        self.assigned.add(target.variable)
        self.emit(Assign(target, value, self.position))

    def copy(self, expr: Expr, name: str = "tmp") -> Expr:
        temporary = self.local(name, expr.type)
        self.fixed.add(temporary.variable)
        self.assign(temporary, expr)
        return temporary

    def expect(self, condition: Expr, name: str, objection: str) -> Expr:
        """A flag that may be true only if the condition is, which it should be in nearly every run."""
        if isinstance(condition, Const):
            return condition
        flag = self.local(name, Type.BOOL)
        self.fixed.add(flag.variable)
        self.emit(Assign(flag, condition, self.position, objection))
        return flag

    def require(self, condition: Expr, objection: str) -> None:
        """What follows is right only if the condition holds."""
        self.emit(Assign(self.local("required", Type.BOOL), condition, self.position, objection, is_required=True))

    def share(self, expr: Expr) -> Expr:
        """An equal expression that is cheap to write several times."""
        return expr if _is_small(expr) else self.copy(expr)

    def hoist(self, expr: Expr) -> Expr:
        """Like `share`, and no assignment to an array can change it."""
        reads_array = any(isinstance(part, Ref) and part.subscripts for part in walk(expr))
        return self.copy(expr) if reads_array else self.share(expr)

    def hold(self, expr: Expr, name: str = "tmp") -> Expr:
        """Like `share`, and no assignment at all can change it."""
        is_fixed = all(part.variable in self.fixed for part in walk(expr) if isinstance(part, Ref))
        return expr if is_fixed and _is_small(expr) else self.copy(expr, name)

    @contextmanager
    def collect(self) -> Iterator[list[Stmt]]:
        """Sends statements to a list of their own."""
        outer, self.statements = self.statements, []
        try:
            yield self.statements
        finally:
            self.statements = outer

    @contextmanager
    def when(self, condition: Expr) -> Iterator[None]:
        position = self.position
        with self.collect() as body:
            yield
        if not isinstance(condition, Const):
            self.emit(If(condition, tuple(body), (), position))
        elif condition.value:
            self.statements += body

    @contextmanager
    def iteration(self, indices: Sequence[Variable]) -> Iterator[tuple[list[Stmt], list[Variable]]]:
        """Collects the body of a loop, and the local variables that each iteration has afresh."""
        self.fixed.update(indices)
        self.assigned.update(indices)
        self.fresh.append([])
        try:
            with self.collect() as body:
                yield body, self.fresh[-1]
            if self.fresh[-1]:
                used = {ref.variable for ref in references(body)}
                self.fresh[-1][:] = [each for each in self.fresh[-1] if each in used]
        finally:
            self.fresh.pop()
            self.fixed.difference_update(indices)

    @contextmanager
    def over(self, extents: Sequence[Expr], unordered: bool = False) -> Iterator[tuple[Expr, ...]]:
        """Loops over the elements of an array, in their order. Each position counts from 1.

        Positions have 32 bits, as a core's counters do. A run with a longer extent stays on the CPU.
        """
        position = self.position
        indices = [self.local("element", Type.I32).variable for _ in extents]
        with self.iteration(indices) as (body, private):
            yield tuple(Ref(index) for index in indices)
        for index, extent in zip(indices, extents, strict=True):
            body = [Loop(index, ONE, extent, ONE, tuple(body), position, tuple(private), unordered)]
            private = []  # they belong to the innermost loop
        self.statements += body


def _is_small(expr: Expr) -> bool:
    parts = list(islice(walk(expr), _SMALL + 1))
    is_cheap = all(not isinstance(part, Apply) or not part.type.is_real for part in parts)
    return len(parts) <= _SMALL and is_cheap
