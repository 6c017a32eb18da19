"""How fast a plan for the AIE array should be."""

from collections.abc import Mapping, Sequence

from fortlift.decompose.aie.estimate import Estimate, typical_extents
from fortlift.decompose.aie.forecast import forecast
from fortlift.decompose.aie.plan import Plan
from fortlift.decompose.aie.product import TYPICAL_POINTS
from fortlift.decompose.aie.tiling import lanes_for
from fortlift.explain.aie.windows import users
from fortlift.explain.explanation import Pace, Phase, StageWork
from fortlift.explain.graphs import has_fixed_size, operation_count
from fortlift.tensor.graph import Axis


def extents_for(plan: Plan, known: Mapping[Axis, int]) -> dict[Axis, int]:
    """Typical ones, but for those that a run has shown."""
    graph = plan.graph
    is_cubic = (len(graph.parallel), len(graph.serial)) == (2, 1)  # as a product is, whichever plan it has
    typical = typical_extents(graph, TYPICAL_POINTS) if is_cubic else typical_extents(graph)
    return {axis: max(known.get(axis, extent), 1) for axis, extent in typical.items()}


def pace_of(plan: Plan, stages: Sequence[StageWork], known: Mapping[Axis, int]) -> Pace:
    graph, device, extents = plan.graph, plan.wiring.device, extents_for(plan, known)
    guess, block = forecast(plan, extents), device.product
    inward, outward = _copy_cycles(plan, guess)
    names = ["compute"] if len(stages) == 1 else [f"stage {number}" for number in range(1, len(stages) + 1)]
    computing = zip(names, guess.stage_cycles, stages, strict=True)
    phases = (
        Phase("DMA in", "in", inward, users(plan.stages[0].receives, plan)),
        *(Phase(name, "compute", cycles, stage.origins) for name, cycles, stage in computing),
        Phase("DMA out", "out", outward, users(plan.stages[-1].sends, plan)),
    )
    return Pace(
        extents={axis.name: extents[axis] for axis in (*graph.parallel[::-1], *graph.serial[::-1])},
        is_assumed=not has_fixed_size(graph, known),
        cycles=guess.cycles,
        limit=_limit(plan, guess),
        steps=guess.steps,
        phases=phases,
        overlaps=plan.schedule.overlaps,
        operations=operation_count(graph, extents),
        compute_cycles=guess.cores,
        bytes=max(guess.inward.bytes, guess.outward.bytes),
        peak_operations=device.cores * (2 * block.width**2 * block.depth if plan.product else lanes_for(graph, device)),
        peak_bytes=device.rates.dram_bytes,
    )


def _limit(plan: Plan, guess: Estimate) -> str:
    if not plan.schedule.overlaps and guess.steps > 1:
        return "the waits for its copies"
    is_short = 2 * max(guess.cores, guess.main_memory, guess.channels, guess.tasks) < guess.cycles
    return "starting and ending" if is_short else guess.limit


def _copy_cycles(plan: Plan, guess: Estimate) -> tuple[float, float]:
    """Gives a step's cycles in and out. Waiting for the shims to start a task counts as copying."""
    inward, outward = guess.inward.cycles, guess.outward.cycles
    if plan.schedule.overlaps:
        return max(inward, guess.tasks) / guess.steps, outward / guess.steps
    waiting = max(0.0, guess.cycles - inward - outward - guess.steps * sum(guess.stage_cycles)) / 2
    return (inward + waiting) / guess.steps, (outward + waiting) / guess.steps
