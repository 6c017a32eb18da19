"""Shares a core's program memory among the fast bodies of a design's kernels."""

from collections.abc import Mapping
from dataclasses import replace

from fortlift.decompose.aie.cuts import CODE_MARGIN, code_bytes
from fortlift.decompose.aie.estimate import estimate, typical_extents
from fortlift.decompose.aie.plan import Costs, FastBody, Plan
from fortlift.decompose.aie.search import Decomposition

NEGLIGIBLE = 0.02  # of a loop's cycles: a larger body is not worth its code for less


def insisting(part: Decomposition) -> Decomposition:
    """Without the fast bodies that are so slow that it would rather have another design loaded than take them."""
    plan, device = part.plan, part.plan.device
    if len(plan.stages) > 1 or not plan.stages[0].cut.bodies:
        return part
    price = device.rates.reconfiguration / device.program_bytes  # of a byte of code, in cycles
    cut = plan.stages[0].cut
    totals = [_cycles(_with_bodies(plan, 0, (body,))) + price * body.code_bytes for body in cut.bodies]
    kept = cut.bodies[: len(totals) - totals[::-1].index(min(totals))]
    return Decomposition(replace(part.outline, cuts=(replace(cut, bodies=kept),)), _with_bodies(plan, 0, kept))


def with_room(plans: Mapping[int, Plan], costs: Costs, library_bytes: int = 0) -> dict[int, Plan]:
    """Their smallest bodies fit together. Until those chosen do, the one that loses least for each byte gives way."""
    fitted = {number: _modest(plan) for number, plan in plans.items()}
    first = next(iter(fitted.values()))
    limit = first.device.program_bytes // CODE_MARGIN - library_bytes
    losses: dict[int, float] = {}
    while len(first.stages) == 1 and code_bytes([plan.stages[0].cut for plan in fitted.values()], costs) > limit:
        unknown = (number for number, plan in fitted.items() if number not in losses and plan.stages[0].cut.bodies[1:])
        losses |= {number: _loss(fitted[number]) for number in unknown}
        if not losses:  # a loop alone, whose loads of doubles take a little of the margin
            break
        del losses[cheapest := min(losses, key=losses.__getitem__)]
        fitted[cheapest] = _shrunk(fitted[cheapest], 0)
    return fitted


def _cycles(plan: Plan) -> float:
    return estimate(plan, typical_extents(plan.graph)).cycles


def _shrunk(plan: Plan, place: int) -> Plan:
    """With the next smaller fast body in that stage."""
    return _with_bodies(plan, place, plan.stages[place].cut.bodies[1:])


def _with_bodies(plan: Plan, place: int, bodies: tuple[FastBody, ...]) -> Plan:
    stages = list(plan.stages)
    stages[place] = replace(stages[place], cut=replace(stages[place].cut, bodies=bodies))
    return replace(plan, stages=tuple(stages))


def _modest(plan: Plan) -> Plan:
    """With no more code than makes it faster."""
    bearable = _cycles(plan) * (1 + NEGLIGIBLE)
    for place in range(len(plan.stages)):
        while plan.stages[place].cut.bodies[1:] and _cycles(smaller := _shrunk(plan, place)) <= bearable:
            plan = smaller
    return plan


def _loss(plan: Plan) -> float:
    larger, smaller = plan.stages[0].cut.bodies[:2]
    return (_cycles(_shrunk(plan, 0)) - _cycles(plan)) / max(1, larger.code_bytes - smaller.code_bytes)
