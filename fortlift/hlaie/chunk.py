"""Splits each kernel's loop along the lanes into an outer loop and a vector-wide inner one."""

from dataclasses import replace

from fortlift.hlaie.ir import For, Lanes, Routine, Statement


def chunk(routine: Routine) -> Routine:
    plan = routine.plan

    def split(statement: Statement) -> Statement:
        if not isinstance(statement, For):
            return statement
        if statement.axis is plan.along.lane:
            return For(statement.axis, (Lanes(statement.body),), plan.lanes)
        return replace(statement, body=tuple(map(split, statement.body)))

    return routine if plan.lanes == 1 else replace(routine, body=tuple(map(split, routine.body)))
