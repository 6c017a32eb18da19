"""Whether offloading kernels pays, and from what size. Both sides are estimates.

Coral sits beside a host that the compiler knows nothing of, so the rival is what `--no-vectorize` makes for the
same core, started for nothing. A faster host gains less, and the host's packing of the windows is not counted.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from fortlift.decompose.coral.estimate import estimate
from fortlift.decompose.coral.plan import CoralPlan
from fortlift.decompose.coral.search import plan_kernel
from fortlift.tensor.graph import Axis

PREMISE = "against scalar code on the same core, since the host is unknown; the host's packing is not counted"


@dataclass(frozen=True)
class CoralPayoff:
    cycles: float  # with the launches
    scalar_cycles: float  # without
    break_even: int | None  # the fewest iterations from which the plans are faster

    @property
    def speedup(self) -> float:
        return self.scalar_cycles / self.cycles


def payoff(plans: Sequence[CoralPlan], extents: Mapping[Axis, int] | None = None) -> CoralPayoff:
    """The plans are launched in turn. The extents are by default those that they were chosen for."""
    rivals = [_scalar(plan) for plan in plans]

    def cycles(sizes: Mapping[Axis, int]) -> tuple[float, float]:
        scalar = (estimate(rival, sizes) for rival in rivals)
        return sum(estimate(plan, sizes).cycles for plan in plans), sum(each.cycles - each.launch for each in scalar)

    whole = extents or {axis: extent for plan in plans for axis, extent in plan.kernel.typical.items()}
    break_even = None
    for sizes in _shrinking(whole):
        own, scalar = cycles(sizes)
        if scalar <= own:
            break
        break_even = max(math.prod(sizes[axis] for axis in plan.kernel.graph.axes) for plan in plans)
    return CoralPayoff(*cycles(whole), break_even)


def _scalar(plan: CoralPlan) -> CoralPlan:
    if not plan.lanes.axis:
        return plan
    return plan_kernel(plan.kernel, replace(plan.choices, vectorize=False), (), plan.room)


def _shrinking(extents: Mapping[Axis, int]) -> list[Mapping[Axis, int]]:
    """Halves all the extents, until one iteration is left."""
    sizes = [extents]
    while any(extent > 1 for extent in sizes[-1].values()):
        sizes.append({axis: max(extent // 2, 1) for axis, extent in sizes[-1].items()})
    return sizes
