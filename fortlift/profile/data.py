"""A profile as JSON's values. docs/profile.md describes them."""

from dataclasses import asdict

from fortlift.diagnostics import Position
from fortlift.profile.model import Expense, Measure, Profile
from fortlift.report import Ending, Seconds


def as_data(profile: Profile) -> dict[str, object]:
    run = profile.run
    return {
        "format": 1,
        "runtime": run.whole.runtime,
        "chip": run.whole.chip,
        "measure": run.measure.value,
        "total": profile.total,
        "modelled_seconds": _seconds(run.whole.seconds if run.measure is Measure.SECONDS else None),
        "once_seconds": profile.once,
        "assumed_cpu_seconds": profile.cpu_seconds,
        "ranks": [{"report": str(report.path), "total": run.amount_of(report)} for report in run.ranks],
        "expenses": [_expense(profile, expense) for expense in profile.expenses],
        "on_host": [
            {**_place(loop.position), "routine": loop.routine, "runs": loop.host_runs, "reason": loop.reason}
            for loop in profile.on_host
        ],
    }


def _expense(profile: Profile, expense: Expense) -> dict[str, object]:
    return {
        "kind": expense.kind,
        "places": list(map(_place, expense.positions)),
        "routines": expense.routines,
        "amount": expense.amount,
        "share": profile.share(expense),
        "modelled_seconds": _seconds(expense.seconds),
        "assumed_cpu_seconds": None if profile.cpu_seconds is None else expense.cpu_seconds,
        "limit": expense.limit,
        "loops": [
            {
                **_place(each.loop.position),
                "routine": each.loop.routine,
                "runs": each.runs,
                "arithmetic": each.arithmetic,
            }
            for each in expense.members
        ],
        "arrays": list(map(asdict, expense.arrays)),
        "endings": list(map(_ending, expense.endings)),
        "change": expense.advice.change,
        "advice": expense.advice.text,
    }


def _ending(ending: Ending) -> dict[str, object]:
    return {"cause": ending.cause, **_place(ending.position), "variable": ending.variable, "count": ending.count}


def _place(position: Position | None) -> dict[str, object]:
    return asdict(position) if position else {"file": None, "line": None}


def _seconds(seconds: Seconds | None) -> dict[str, float] | None:
    return {"total": seconds.total, **asdict(seconds)} if seconds else None
