"""Shares a core's program memory among the fast bodies of a design's kernels."""

from collections.abc import Mapping
from dataclasses import replace

from fortlift.decompose.aie.cuts import CODE_MARGIN, code_bytes
from fortlift.decompose.aie.estimate import estimate, typical_extents
from fortlift.decompose.aie.plan import Costs, Plan

NEGLIGIBLE = 0.02  # of a loop's cycles: more vectors in flight are not worth their code for less


def with_room(plans: Mapping[int, Plan], costs: Costs, library_bytes: int = 0) -> dict[int, Plan]:
    """Their careful bodies fit. Until the fast ones do too, the one that loses least for each byte shrinks."""
    fitted = {number: _lean(plan) for number, plan in plans.items()}
    first = next(iter(fitted.values()))
    limit = first.device.program_bytes // CODE_MARGIN - library_bytes
    while len(first.stages) == 1 and code_bytes([plan.stages[0].cut for plan in fitted.values()], costs) > limit:
        losses = {number: _loss(plan, costs) for number, plan in fitted.items() if plan.stages[0].cut.fast}
        cheapest = min(losses, key=losses.__getitem__)
        fitted[cheapest] = _shrunk(fitted[cheapest], 0)
    return fitted


def _cycles(plan: Plan) -> float:
    return estimate(plan, typical_extents(plan.graph)).cycles


def _shrunk(plan: Plan, place: int) -> Plan:
    """With half as many vectors in flight in that stage, or after one, with no fast body."""
    stage = plan.stages[place]
    assert stage.cut.fast
    return _with_in_flight(plan, place, stage.cut.fast.in_flight // 2)


def _with_in_flight(plan: Plan, place: int, vectors: int) -> Plan:
    stages, cut = list(plan.stages), plan.stages[place].cut
    fast = replace(cut.fast, in_flight=vectors) if cut.fast and vectors else None
    stages[place] = replace(stages[place], cut=replace(cut, fast=fast))
    return replace(plan, stages=tuple(stages))


def _lean(plan: Plan) -> Plan:
    """With no more vectors in flight than divide its rows, and than make it faster."""
    bearable = _cycles(plan) * (1 + NEGLIGIBLE)
    for place, stage in enumerate(plan.stages):
        vectors = plan.in_flight(stage)
        while vectors > 1 and _cycles(_with_in_flight(plan, place, vectors // 2)) <= bearable:
            vectors //= 2
        plan = _with_in_flight(plan, place, vectors)
    return plan


def _loss(plan: Plan, costs: Costs) -> float:
    smaller = _shrunk(plan, 0)
    saved = code_bytes([plan.stages[0].cut], costs) - code_bytes([smaller.stages[0].cut], costs)
    return (_cycles(smaller) - _cycles(plan)) / saved
