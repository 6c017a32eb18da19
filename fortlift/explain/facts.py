"""A plan in words, as rows of a label and sentences, for the terminal and the page alike."""

from fortlift.explain.explanation import Explanation, Launch, MemoryUse, Pace
from fortlift.explain.words import about, counted

Row = tuple[str, tuple[str, ...]]
ESTIMATES = "Cycles here are estimates from the plan; a run's report has the simulator's modelled ones."


def verdict_rows(loop: Explanation) -> list[Row]:
    if loop.offload:
        rows = [("why", loop.offload.proofs), ("guard", loop.offload.guards)] * (not loop.fused_into)
    else:
        cause, remedy = loop.cause_and_remedy
        rows = [("why", (cause,)), ("remedy", (remedy,) if remedy else ())]
    return [row for row in (*rows, ("note", loop.notes)) if row[1]]


def plan_rows(launch: Launch) -> list[Row]:
    tile = ", ".join(f"{size} along {axis}" for axis, size in launch.tile.items() if size > 1)
    vectors = f"vectors of {launch.lanes} along {launch.lanes_along}" if launch.lanes_along else "no vectors"
    shape = "; ".join([counted(launch.cores, "core"), *[f"tiles of {tile}"] * bool(tile), vectors])
    rows = [("plan", (shape, *launch.reasons)), ("in", launch.inputs), ("out", launch.outputs)]
    return [row for row in rows if row[1]]


def memory_text(memory: MemoryUse) -> str:
    used = f"about {about(memory.used, 2)}" if memory.is_estimated else f"{memory.used:,}"
    return f"{used} of {memory.capacity:,} bytes in {memory.name}"


def estimate_text(pace: Pace) -> str:
    size = " x ".join(f"{extent:,}" for extent in pace.extents.values()) or "1"
    return (
        f"{about(pace.cycles)} cycles for {'an assumed ' * pace.is_assumed}{size} iterations, limited by {pace.limit}"
    )
