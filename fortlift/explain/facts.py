"""A plan in words, as rows of a label and sentences, for the terminal and the page alike."""

import math
from collections.abc import Sequence

from fortlift.diagnostics import Position
from fortlift.explain.explanation import Explanation, LaunchAccount, MemoryUse, Pace
from fortlift.explain.words import about, counted, listed

Row = tuple[str, tuple[str, ...]]
MOST_PLACES = 12  # in a sentence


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
    size = " x ".join(f"{extent:,}" for extent in pace.extents.values()) or "1"
    size = f"an assumed {size}" if pace.is_assumed else size
    size += " iteration" if math.prod(pace.extents.values()) == 1 else " iterations"
    return f"{about(pace.cycles)} cycles for {size}, limited by {pace.limit}"
