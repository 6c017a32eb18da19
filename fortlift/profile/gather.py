"""Makes the profile of a run from its reports."""

from collections.abc import Sequence
from dataclasses import replace

from fortlift.profile.chains import expenses_of_chains
from fortlift.profile.copies import expenses_of_copies
from fortlift.profile.loops import expenses_of_loops
from fortlift.profile.model import Expense, Measure, Profile, ProfiledRun
from fortlift.profile.ranks import merged
from fortlift.report import RunReport


def profile_of(reports: Sequence[RunReport]) -> Profile:
    run = ProfiledRun(tuple(reports), merged(reports))
    whole, copies = run.whole, _dearest_first(list(expenses_of_copies(run)))
    on_copies = {place: each.advice for each in reversed(copies) if each.advice.change for place in each.positions}
    run = replace(run, on_copies=on_copies)
    expenses = _dearest_first([*expenses_of_chains(run), *expenses_of_loops(run), *copies])
    once = None
    if run.measure is Measure.SECONDS and whole.seconds:
        repeated = sum(each.seconds.copies for each in copies if each.seconds)
        once = whole.seconds.first_load + max(whole.seconds.copies - repeated, 0)
    has_cpu = whole.is_detailed and run.measure is not Measure.CYCLES
    return Profile(
        run=run,
        total=run.amount_of(whole),
        once=once,
        cpu_seconds=sum(loop.cpu_seconds or 0 for loop in whole.loops) if has_cpu else None,
        expenses=tuple(expenses),
        on_host=tuple(sorted((loop for loop in whole.loops if loop.host_runs), key=lambda loop: -loop.host_runs)),
    )


def _dearest_first(expenses: list[Expense]) -> list[Expense]:
    """Those that the run's measure does not cover come last."""
    return sorted(expenses, key=lambda each: (-(each.amount or 0), -(each.seconds.total if each.seconds else 0)))
