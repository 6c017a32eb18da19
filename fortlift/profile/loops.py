"""The runs of loops outside any chain, as expenses."""

from collections.abc import Iterator
from dataclasses import replace

from fortlift.explain.words import counted
from fortlift.profile import advice
from fortlift.profile.chains import LIMIT_WORDS, WORTH_WHILE, added, overhead_limit
from fortlift.profile.model import Advice, Expense, ProfiledRun, bytes_text, places
from fortlift.report import LoopRuns, RunSize, Seconds

MEMORY_BOUND = 0.7  # of main memory's rate, from which on that is what limits a loop
# The counters do not say how long the cores computed. Roughly, one takes this many cycles for each of the CPU's,
CORE_CYCLES = 4
DEAR = 10  # and so many times more if it has to give the CPU's very bits
DEEPEST_NEST = 6  # more loops than this lie side by side, and their extents do not multiply


def expenses_of_loops(run: ProfiledRun) -> Iterator[Expense]:
    for loop in run.whole.loops:
        if loop.device_runs > loop.chained_runs and (loop.launches or loop.cycles):
            yield _expense(run, loop)


def _expense(run: ProfiledRun, loop: LoopRuns) -> Expense:
    runs, cycles = loop.device_runs - loop.chained_runs, max((loop.cycles or 0) - (loop.chained_cycles or 0), 0)
    launches = max(loop.launches - sum(chain.launches for chain in run.whole.chains if chain.loops[0] is loop), 0)
    seconds = _seconds_alone(run, loop, cycles)
    cpu = None if loop.cpu_seconds is None else loop.cpu_seconds * runs / loop.device_runs
    limit = _limit(run, loop, seconds)
    file, line = loop.position.file, loop.position.line
    fused = [each.position for each in run.whole.loops if (each.position.file, each.fused_into) == (file, line)]
    facts = counted(runs, "run")
    if loop.sizes:
        facts += f" of {_size_text(loop.sizes[0])}"
        facts += " and other sizes" * (len(loop.sizes) > 1)
    if cycles and loop.cycles and loop.cores:
        moved = ((loop.bytes_in or 0) + (loop.bytes_out or 0)) * cycles / loop.cycles
        facts += f" on {counted(loop.cores, 'core')}, {bytes_text(moved)}"
    return Expense(
        kind="loop",
        title=f"{'fused loops' if fused else 'loop'} at {places([loop.position, *fused])}",
        amount=run.amount(seconds, cycles, cpu, launches),
        limit=limit,
        limit_words=LIMIT_WORDS.get(limit or "", ""),
        advice=advice.for_coral(loop) if loop.device == "coral" else _advice(run, loop, limit, seconds),
        seconds=seconds,
        cpu_seconds=cpu,
        facts=facts,
        positions=(loop.position, *fused),
        routines=(loop.routine,) if loop.routine else (),
        endings=added(loop.alone) if loop.device == "aie" else (),
    )


def _size_text(size: RunSize) -> str:
    extents = [extent for _, extent in reversed(size.extents)]
    if len(extents) > DEEPEST_NEST:
        return f"{len(extents)} loops with up to {max(extents):,} iterations"
    return " x ".join(f"{extent:,}" for extent in extents) or "1"


def _seconds_alone(run: ProfiledRun, loop: LoopRuns, cycles: int) -> Seconds | None:
    """A chain's launches and changes of design are among those of its first loop."""
    if not loop.seconds:
        return None
    led = sum((chain.seconds or Seconds() for chain in run.whole.chains if chain.loops[0] is loop), Seconds())
    return replace(
        loop.seconds,
        kernels=loop.seconds.kernels * cycles / loop.cycles if loop.cycles else 0,
        launches=max(loop.seconds.launches - led.launches, 0),
        reconfigurations=max(loop.seconds.reconfigurations - led.reconfigurations, 0),
        first_load=0,
    )


def _limit(run: ProfiledRun, loop: LoopRuns, seconds: Seconds | None) -> str | None:
    scalar = "scalar" if loop.vectorized is False else None
    if loop.device == "coral" or not (seconds and loop.cycles):
        return scalar
    if overhead := overhead_limit(seconds):
        return overhead
    if max(loop.bytes_in or 0, loop.bytes_out or 0) / run.whole.device.rates.dram_bytes > MEMORY_BOUND * loop.cycles:
        return "memory"
    if scalar or loop.cpu_arithmetic is None:
        return scalar
    arithmetic = CORE_CYCLES * loop.cpu_arithmetic / (loop.cores or 1) * (DEAR if _is_dear(loop) else 1)
    return "arithmetic" if arithmetic > loop.cycles / 3 else "pieces"


def _is_dear(loop: LoopRuns) -> bool:
    return "-ffp-contract=off" in loop.options or (loop.real8 and "--real8=emulate" in loop.options)


def _advice(run: ProfiledRun, loop: LoopRuns, limit: str | None, seconds: Seconds | None) -> Advice:
    if limit == "staging" or (not seconds and loop.bytes_staged):
        return advice.against_staging(loop)
    if found := advice.against_options(loop):
        return found
    if limit == "reconfigurations" or (not seconds and run.recurs(loop.reconfigurations)):
        joining = _for_a_chain(run, loop, "reconfigurations") if run.whole.chains else None
        return joining or advice.against_designs([loop], run)
    if limit in ("arithmetic", "scalar"):
        return advice.against_arithmetic(loop)
    if found := _for_a_chain(run, loop, limit):
        return found
    if seconds and seconds.staging > WORTH_WHILE * seconds.total:
        return advice.against_staging(loop)
    if seconds and limit == "launches":
        return advice.against_launches(seconds.kernels / (loop.device_runs - loop.chained_runs), run)
    if limit == "memory":
        return Advice(None, "Nothing would help this loop by itself: it moves its data about as fast as memory allows.")
    return advice.nothing_known(loop)


def _for_a_chain(run: ProfiledRun, loop: LoopRuns, limit: str | None) -> Advice | None:
    endings = added(loop.alone)
    if not run.recurs(loop.device_runs - loop.chained_runs):
        return None
    would_gain = limit in ("launches", "memory", "pieces", "reconfigurations")
    if not run.whole.is_detailed and would_gain:
        return Advice("rebuild", "Rebuild it with this release, which runs loops as chains if their data stays mapped.")
    if any(each.cause == "no_kernel" for each in endings):
        # A program that keeps no data has no kernels for chains. The loop's region is the last to begin before it.
        maps = (each.position for each in run.whole.copies if each.construct == "region")
        region = max((each for each in maps if each.file == loop.position.file and each <= loop.position), default=None)
        if region and region in run.on_copies:
            return run.on_copies[region]
        if would_gain and not loop.real8 and any(each.construct == "data" for each in run.whole.copies):
            return advice.for_its_form(loop.position)
    return advice.against_ending(run, endings)
