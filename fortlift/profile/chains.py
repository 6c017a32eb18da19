"""A program's chains as expenses. A time loop's first and last passes differ from the rest, but count with them."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from fortlift.explain.words import counted
from fortlift.profile import advice
from fortlift.profile.model import Advice, ChainMember, Expense, ProfiledRun, bytes_text, places
from fortlift.report import LIMITS, ChainArray, ChainRuns, Ending, LoopRuns, Seconds

WORTH_WHILE = 0.2  # of an expense: what a change must stand to save
UNEXPECTED = 3  # times the estimate. Ordinary data stays within 1.5 of it
LIMIT_WORDS = {
    "careful": "rows that are done again, with care",
    "arithmetic": "the cores' arithmetic",
    "rows": "starting and sending rows",
    "memory": "main memory",
    "tasks": "the number of DMA tasks",
    "pieces": "moving data in small pieces, or values that need care",
    "scalar": "scalar code",
    "launches": "launches",
    "reconfigurations": "changes of design",
    "staging": "the host's staging",
}


def expenses_of_chains(run: ProfiledRun) -> Iterator[Expense]:
    groups: dict[frozenset[LoopRuns], list[ChainRuns]] = {}
    for chain in sorted(run.whole.chains, key=lambda each: -len(set(each.loops))):
        own = frozenset(chain.loops)
        groups.setdefault(next((loops for loops in groups if own <= loops), own), []).append(chain)
    # The CPU may have taken all of a chain.
    return (_expense(run, passes) for passes in groups.values() if any(each.estimated_cycles for each in passes))


def added(endings: Iterable[Ending]) -> tuple[Ending, ...]:
    """From the most frequent on."""
    counts: Counter[Ending] = Counter()
    for ending in endings:
        counts[replace(ending, count=0)] += ending.count
    return tuple(replace(ending, count=count) for ending, count in counts.most_common())


def overhead_limit(seconds: Seconds | None) -> str | None:
    """Whichever part takes longer than the kernels do, if any."""
    if not seconds:
        return None
    limit = max(("kernels", "launches", "reconfigurations", "staging"), key=lambda part: getattr(seconds, part))
    return None if limit == "kernels" else limit


def _expense(run: ProfiledRun, passes: Sequence[ChainRuns]) -> Expense:
    members = _members(passes)
    loops = sorted((member.loop for member in members), key=lambda loop: loop.position)
    seconds = run.whole.seconds and replace(
        sum((each.seconds or Seconds() for each in passes), Seconds()), first_load=0
    )
    cpu = sum((each.loop.cpu_seconds or 0) * each.runs / max(each.loop.device_runs, 1) for each in members)
    limits: Counter[str] = Counter()
    for each in passes:
        limits[each.limit] += each.estimated_cycles
    limit = overhead_limit(seconds or _estimated_seconds(run, passes, loops)) or limits.most_common(1)[0][0]
    if limit in LIMITS and _excess(passes) > UNEXPECTED and any("-ffast-math" not in loop.options for loop in loops):
        limit = "careful"
    endings = added(ending for each in passes for ending in each.ended_by)
    runs, launches = sum(each.runs for each in passes), sum(each.launches for each in passes)
    loop_runs = sum(each.runs * each.length for each in passes)
    facts = f"{counted(loop_runs, 'run')} of loops in {runs:,} {'pass' if runs == 1 else 'passes'}"
    if seconds:
        facts += f", {bytes_text(sum((each.bytes_in or 0) + (each.bytes_out or 0) for each in passes))}"
    return Expense(
        kind="chain",
        title=f"chain of {places(loop.position for loop in loops)}",
        amount=run.amount(seconds, 0, cpu, launches),
        limit=limit,
        limit_words=LIMIT_WORDS.get(limit, limit),
        advice=_advice(run, passes, members, limit, endings, seconds),
        seconds=seconds,
        cpu_seconds=cpu,
        facts=facts,
        positions=tuple(loop.position for loop in loops),
        routines=tuple(dict.fromkeys(loop.routine for loop in loops if loop.routine)),
        members=members,
        arrays=_arrays(passes),
        endings=endings,
    )


def _excess(passes: Sequence[ChainRuns]) -> float:
    """Cycles over their estimate, which assumes that no value needs a kernel's careful body."""
    return sum(each.cycles or 0 for each in passes) / max(sum(each.estimated_cycles for each in passes), 1)


def _estimated_seconds(run: ProfiledRun, passes: Sequence[ChainRuns], loops: Sequence[LoopRuns]) -> Seconds:
    """For a chip, which counts only launches and changes of design. Each of the latter is taken for the cheap kind."""
    rates = run.whole.device.rates
    changes = sum(loop.reconfigurations for loop in loops) if run.recurs(run.whole.reconfigurations) else 0
    kernels, launches = sum(each.estimated_cycles for each in passes), sum(each.launches for each in passes)
    return Seconds(
        *(cycles / rates.hertz for cycles in (kernels, launches * rates.launch, changes * rates.code_change))
    )


def _members(passes: Sequence[ChainRuns]) -> tuple[ChainMember, ...]:
    arithmetic: Counter[LoopRuns] = Counter()
    for each in passes:
        for loop, cycles in zip(each.loops, each.arithmetic, strict=True):
            arithmetic[loop] += cycles
    whole = arithmetic.total() or 1
    return tuple(
        ChainMember(loop, sum(each.runs_of(loop) for each in passes), cycles / whole)
        for loop, cycles in arithmetic.most_common()
    )


def _arrays(passes: Sequence[ChainRuns]) -> tuple[ChainArray, ...]:
    """As the pass with the most work has them, since a last pass stores everything."""
    return max(passes, key=lambda each: each.runs * each.length).arrays


def _advice(
    run: ProfiledRun,
    passes: Sequence[ChainRuns],
    members: Sequence[ChainMember],
    limit: str,
    endings: Sequence[Ending],
    seconds: Seconds | None,
) -> Advice:
    loops = [member.loop for member in members]
    busiest = loops[0]
    if limit == "reconfigurations":  # a loop that is in no chain has another design than those that are
        outsiders = (ending for ending in endings if ending.cause in ("loop", "cpu_region"))
        return advice.against_ending(run, outsiders) or advice.against_designs(loops, run)
    if limit == "careful":
        return advice.against_rare_values(_excess(passes))
    if _longer_passes_would_help(run, passes) and (found := advice.against_ending(run, endings)):
        return found
    changes_design = any(ending.cause == "design" and run.recurs(ending.count) for ending in endings)
    if limit == "arithmetic":
        return advice.against_arithmetic(busiest)
    if changes_design or (seconds and seconds.reconfigurations > WORTH_WHILE * seconds.total):
        return advice.against_designs(loops, run)
    if limit == "rows":
        arithmetic, rows = (_estimate(passes, part) for part in ("arithmetic", "rows"))
        return advice.against_rows(max(each.row for each in passes), busiest, arithmetic / (arithmetic + rows or 1))
    if limit == "launches":
        kernels = (seconds or _estimated_seconds(run, passes, loops)).kernels
        return advice.against_launches(kernels / sum(each.runs for each in passes), run)
    return Advice(None, "Nothing but fewer or smaller arrays would help: a pass loads and stores each at most once.")


def _longer_passes_would_help(run: ProfiledRun, passes: Sequence[ChainRuns]) -> bool:
    """They would spare traffic and launches, but none of the cores' work."""
    launching = run.whole.device.rates.launch * sum(each.launches for each in passes)
    whole = sum(each.estimated_cycles for each in passes) + launching
    return _estimate(passes, "arithmetic") + _estimate(passes, "rows") < (1 - WORTH_WHILE) * whole


def _estimate(passes: Sequence[ChainRuns], part: str) -> int:
    return sum(each.estimate[part] for each in passes)
