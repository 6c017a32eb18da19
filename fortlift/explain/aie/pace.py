"""How fast a plan for the AIE array should be, and whether that pays."""

from collections.abc import Sequence

from fortlift.decompose.aie.estimate import Estimate, estimate, typical_extents
from fortlift.decompose.aie.payoff import EVEN, payoff
from fortlift.decompose.aie.plan import Plan
from fortlift.decompose.aie.product import TYPICAL_POINTS
from fortlift.decompose.aie.tiling import lanes_for
from fortlift.devices import LAPTOP_CPU
from fortlift.explain.aie.windows import users
from fortlift.explain.explanation import Pace, PayoffAccount, Phase, StageWork
from fortlift.explain.graphs import has_fixed_size, operation_count
from fortlift.explain.words import about
from fortlift.tensor.graph import Axis

PREMISE = (
    f"Payoff is against an assumed laptop CPU ({LAPTOP_CPU.cores} cores, {LAPTOP_CPU.hertz / 1e9:g} GHz, "
    f"{LAPTOP_CPU.bytes_per_second / 1e9:g} GB/s), with the data already on the device."
)


def extents_for(plan: Plan) -> dict[Axis, int]:
    graph = plan.graph
    is_cubic = (len(graph.parallel), len(graph.serial)) == (2, 1)  # as a product is, whichever plan it has
    return typical_extents(graph, TYPICAL_POINTS) if is_cubic else typical_extents(graph)


def pace_of(plan: Plan, stages: Sequence[StageWork]) -> Pace:
    graph, device, extents = plan.graph, plan.wiring.device, extents_for(plan)
    guess, block = estimate(plan, extents), device.product
    inward, outward = _copy_cycles(plan, guess)
    names = ["compute"] if len(stages) == 1 else [f"stage {number}" for number in range(1, len(stages) + 1)]
    computing = zip(names, guess.stage_cycles, stages, strict=True)
    phases = (
        Phase("DMA in", "in", inward, users(plan.stages[0].receives, plan)),
        *(Phase(name, "compute", cycles, stage.origins) for name, cycles, stage in computing),
        Phase("DMA out", "out", outward, users(plan.stages[-1].sends, plan)),
    )
    return Pace(
        extents={axis.name: extents[axis] for axis in plan.axes},
        is_assumed=not has_fixed_size(graph),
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
    return guess.limit if plan.schedule.overlaps or guess.steps == 1 else "the waits for its copies"


def _copy_cycles(plan: Plan, guess: Estimate) -> tuple[float, float]:
    """Gives a step's cycles in and out. Waiting for the shims to start a task counts as copying."""
    inward, outward = guess.inward.cycles, guess.outward.cycles
    if plan.schedule.overlaps:
        return max(inward, guess.tasks) / guess.steps, outward / guess.steps
    waiting = max(0.0, guess.cycles - inward - outward - guess.steps * sum(guess.stage_cycles)) / 2
    return (inward + waiting) / guess.steps, (outward + waiting) / guess.steps


def payoff_of(plans: Sequence[Plan]) -> PayoffAccount:
    found, rates = payoff(plans), plans[0].wiring.device.rates
    speed = f"{about(found.speedup, 3 if 0.9 < found.speedup < 1.1 else 2)} times the CPU's speed"
    is_fixed = all(has_fixed_size(plan.graph) for plan in plans)
    if found.break_even:
        text = f"yes: {speed}" if is_fixed else f"from about {about(found.break_even, 2)} iterations, and up to {speed}"
        return PayoffAccount(True, None if is_fixed else found.break_even, found.speedup, text, PREMISE)
    if found.speedup > 1 / EVEN:
        return PayoffAccount(
            False, None, found.speedup, f"{'about even' if is_fixed else 'about even, at best'}: {speed}", PREMISE
        )
    largest = ((plan, estimate(plan, typical_extents(plan.graph, 2**30))) for plan in plans)
    slowest, guess = max(largest, key=lambda pair: pair[1].cycles)
    if guess.cycles < rates.launch:
        cause = f"starting it takes {1e6 * rates.launch / rates.hertz:.0f} us, longer than its work"
    else:
        cause = f"it is limited by {_limit(slowest, guess)}"
    return PayoffAccount(
        False, None, found.speedup, f"{'no' if is_fixed else 'no, at any size'}: {speed}; {cause}", PREMISE
    )
