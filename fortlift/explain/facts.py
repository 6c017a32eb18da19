"""A plan in words, as rows of a label and sentences, for the terminal and the page alike."""

import math
from collections.abc import Iterator, Sequence

from fortlift.diagnostics import Position
from fortlift.explain.explanation import (
    ChainAccount,
    Explanation,
    LaunchAccount,
    MemoryUse,
    Pace,
    Realization,
    RunAccount,
)
from fortlift.explain.words import about, counted, listed

Row = tuple[str, tuple[str, ...]]
MOST_PLACES = 12  # in a sentence
MOST_CHAINS = 3  # under one loop
FAR = 2  # times the estimate, which its own errors seldom reach


def summary(loops: Sequence[Explanation]) -> list[str]:
    on_cpu = [loop.position for loop in loops if not loop.offload]
    count = f"On the device: {len(loops) - len(on_cpu)} of {counted(len(loops), 'loop')}."
    sentences = [count if loops else "There is no loop to offload: none in an OpenMP target region, or in a model."]
    if on_cpu and len(loops) > 1:
        sentences.append(f"On the CPU: {_places(on_cpu)}.")
    return sentences


def _places(positions: Sequence[Position]) -> str:
    more = [f"{len(positions) - MOST_PLACES} more"] if len(positions) > MOST_PLACES else []
    return listed([*map(str, positions[:MOST_PLACES]), *more])


def premises(loops: Sequence[Explanation]) -> list[str]:
    planned = next((loop for loop in loops if loop.offload and loop.offload.built.launches), None)
    if not planned or not planned.offload:
        return []
    checks = "A run stays on the CPU if it would go out of bounds, or if its arrays overlap."
    estimates = "Cycles here are estimates from the plan; a run's report has the simulator's modelled ones."
    if any(loop.run for loop in loops):
        estimates = (
            "Estimates are from the plans, at the report's sizes. The simulator's cycles and all times are modelled."
        )
    return [*([] if planned.is_model else [checks]), estimates, planned.offload.built.payoff.premise]


def verdict_rows(loop: Explanation) -> list[Row]:
    if loop.offload:
        rows = [] if loop.fused_into else [("why", loop.offload.proofs), ("guard", loop.offload.guards)]
    else:
        cause, remedy = loop.cause_and_remedy
        rows = [("why", (cause,)), ("remedy", (remedy,) if remedy else ())]
    return [row for row in (*rows, ("note", loop.notes)) if row[1]]


def plan_rows(launch: LaunchAccount) -> list[Row]:
    tile = ", ".join(f"{size} along {axis}" for axis, size in launch.tile.items() if size > 1)
    vectors = f"vectors of {launch.lanes} along {launch.lanes_along}" if launch.lanes_along else "no vectors"
    shape = "; ".join(filter(None, [counted(launch.cores, "core"), tile and f"tiles of {tile}", vectors]))
    rows = [("plan", (shape, *launch.reasons)), ("in", launch.inputs), ("out", launch.outputs)]
    return [row for row in rows if row[1]]


def memory_text(memory: MemoryUse) -> str:
    used = f"about {about(memory.used, 2)}" if memory.is_estimated else f"{memory.used:,}"
    return f"{used} of {memory.capacity:,} bytes in {memory.name}"


def estimate_text(pace: Pace) -> str:
    iterations = "iteration" if math.prod(pace.extents.values()) == 1 else "iterations"
    return f"{about(pace.cycles)} cycles for {pace.size} {iterations}, limited by {pace.limit}"


def payoff_rows(account: Realization | Explanation) -> list[Row]:
    return [("pays", (payoff.text, *payoff.details))] if (payoff := account.payoff) else []


def run_rows(loop: Explanation) -> list[Row]:
    """What a report adds."""
    rows = [("run", tuple(_of_runs(loop.run, loop.device == "aie")) if loop.run else ())]
    rows += [("chain", tuple(_of_chain(chain, loop.position))) for chain in loop.chains[:MOST_CHAINS]]
    if loop.chains[MOST_CHAINS:]:
        rows.append(("", (f"and {counted(len(loop.chains) - MOST_CHAINS, 'cheaper chain')}",)))
    return [row for row in rows if row[1]]


def chains(loops: Sequence[Explanation]) -> list[ChainAccount]:
    distinct = dict.fromkeys(chain for loop in loops for chain in loop.chains)
    return sorted(distinct, key=lambda chain: -(chain.cycles or chain.estimate or 0))


def _of_runs(run: RunAccount, on_aie: bool) -> Iterator[str]:
    on_device = run.runs - run.host_runs
    kinds = [
        (on_device - run.chained_runs, "by itself"),
        (run.chained_runs, "in chains"),
        (run.host_runs, "on the CPU"),
    ]
    places = [f"{counted(count, 'time')} {where}" for count, where in kinds if count]
    sizes = f", at {run.sizes} sizes; the estimate above is for the one with most work" if run.sizes > 1 else ""
    yield f"it ran {listed(places)}{sizes}" if places else "it never ran"
    if run.refusal:
        yield f"on the CPU, since {run.refusal}"
    if on_device and (cycles := _both(run.estimate, run.cycles)):
        yield f"in all, {cycles}"
    if on_aie and run.estimate and (run.cycles or 0) > FAR * run.estimate:
        yield "its values may send tiles to the careful body, as tiny or infinite ones do; no estimate can know that"


def _of_chain(chain: ChainAccount, own: Position) -> Iterator[str]:
    loops = listed(position.seen_from(own) for position in chain.loops)
    steps = f", {chain.steps} times over in each" if chain.steps > 1 else ""
    yield f"{chain.passes:,} {'pass' if chain.passes == 1 else 'passes'} through {loops}{steps}"
    arrays = [("reads", chain.loaded, ""), ("stores", chain.stored, ""), ("keeps", chain.kept, " on the chip")]
    if moves := "; ".join(f"{verb} {listed(names)}{where}" for verb, names, where in arrays if names):
        yield f"it {moves}"
    if cycles := _both(chain.estimate, chain.cycles):
        yield f"{cycles}; limited by {chain.limit}"


def _both(estimate: float | None, counted_cycles: int | None) -> str:
    if estimate is None:
        return f"{counted_cycles:,} cycles by the simulator" if counted_cycles else ""
    if not counted_cycles:
        return f"{about(estimate)} cycles by the estimate"
    error = f"{estimate / counted_cycles - 1:+.0%}"
    return f"{about(estimate)} cycles by the estimate, and {counted_cycles:,} by the simulator ({error})"
