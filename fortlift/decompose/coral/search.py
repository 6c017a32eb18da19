"""From a kernel to its plan."""

from collections.abc import Iterable

from fortlift.decompose.coral.kernel import Kernel
from fortlift.decompose.coral.lanes import choose_lanes
from fortlift.decompose.coral.plan import CoralChoices, CoralPlan, verify
from fortlift.decompose.coral.tiling import choose_tiling
from fortlift.tensor.graph import Axis


def plan_kernel(kernel: Kernel, choices: CoralChoices, axes: Iterable[Axis], room: int) -> CoralPlan:
    """`axes` are those that vectors may run along, and `room` is the DTCM that is free for tiles."""
    lanes = choose_lanes(kernel, choices, axes)
    plan = CoralPlan(kernel, lanes, choose_tiling(kernel, lanes, choices, room), choices, room)
    verify(plan)
    return plan
