"""WHERE, as one loop over the mask.

Doing all the assignments for one element before the next is right only if no element depends on another. So the loop
is marked as unordered, and the lifter must prove that.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from fparser.two import Fortran2003 as rules

from fortlift.diagnostics import KeepOnCpu
from fortlift.frontend.fortran.parser import Tree, tree_of
from fortlift.frontend.fortran.statements import Kind, Statement
from fortlift.frontend.lowering.assignments import store
from fortlift.frontend.lowering.expressions import Frame
from fortlift.frontend.lowering.values import (
    ArrayValue,
    Scalar,
    Subscripts,
    Value,
    condition,
    element_of,
    rank_of,
)
from fortlift.frontend.nest import If
from fortlift.frontend.nest_walk import references

Step = Callable[[Subscripts], None]  # emits what is done for one element


def where(frame: Frame, statements: Sequence[Statement]) -> None:
    """`statements` are one WHERE statement, or all those of a construct."""
    reader = _WhereReader(frame, statements)
    step = reader.step()
    with frame.out.over(reader.masks[0].extents, unordered=True) as at:
        step(at)


class _WhereReader:
    def __init__(self, frame: Frame, statements: Sequence[Statement]) -> None:
        self.frame = frame
        self.waiting = list(reversed(statements))
        self.masks: list[ArrayValue] = []
        self.has_assigned = False

    def step(self) -> Step:
        statement = self.waiting.pop()
        if statement.kind is Kind.WHERE:
            self.waiting += [replace(statement, kind=Kind.END_WHERE), statement.action]
            statement = statement.opening
        if statement.kind is Kind.ASSIGNMENT:
            return self._assignment(tree_of(statement))
        if statement.kind is not Kind.WHERE_CONSTRUCT:
            raise KeepOnCpu("a WHERE construct holds something other than assignments")
        return self._branches(tree_of(statement))

    def _branches(self, opening: Tree) -> Step:
        """Reads from a WHERE or ELSEWHERE to the END WHERE."""
        mask = None if isinstance(opening, rules.Elsewhere_Stmt) else self._value(opening.items[0])
        if isinstance(mask, ArrayValue):
            self.masks.append(mask)
        if mask and (not isinstance(mask, ArrayValue) or mask.rank != self.masks[0].rank):
            raise KeepOnCpu("the mask of a WHERE is not an array of the right rank")
        steps = []
        while self.waiting[-1].kind not in (Kind.ELSE_WHERE, Kind.END_WHERE):
            steps.append(self.step())
        following = self.waiting.pop()
        otherwise = self._branches(tree_of(following)) if following.kind is Kind.ELSE_WHERE else None
        out = self.frame.out

        def emit(at: Subscripts) -> None:
            chosen = condition(mask.element(at)) if isinstance(mask, ArrayValue) else None
            with out.collect() as yes:
                for step in steps:
                    step(at)
            with out.collect() as no:
                if otherwise:
                    otherwise(at)
            out.statements += [If(chosen, tuple(yes), tuple(no), out.position)] if chosen else yes

        return emit

    def _assignment(self, assignment: Tree) -> Step:
        target, value = map(self._value, assignment.items[::2])
        self.has_assigned = True
        rank = self.masks[0].rank
        if not isinstance(target, ArrayValue) or not target.is_variable or target.type.is_derived:
            raise KeepOnCpu(
                "a WHERE assigns to something other than an array of numbers or logicals; "
                "if the assignment is not a defined one, assign each component"
            )
        if value.type.is_derived or (target.type.base == "logical") != (value.type.base == "logical"):
            raise KeepOnCpu(f"a WHERE assigns {value.type} to {target.type}; write it as a DO loop with an IF")
        if target.rank != rank or rank_of(value) not in (0, rank):
            raise KeepOnCpu("arrays of different ranks are combined")

        def emit(at: Subscripts) -> None:
            store(self.frame.out, target.element(at), element_of(value, at))

        return emit

    def _value(self, tree: Tree) -> Value:
        """A value's scalar parts are worked out before the loop, so they must not read what the loop has assigned."""
        out = self.frame.out
        with out.collect() as before:
            value = self.frame.evaluate(tree)
            value = value.map(out.hoist) if isinstance(value, Scalar) else value
        if self.has_assigned and any(ref.subscripts for ref in references(before)):
            raise KeepOnCpu(
                "a WHERE construct reads an array as a whole after assigning; "
                "keep each mask in a logical array when it is reached, and split it into statements"
            )
        out.statements += before
        return value
