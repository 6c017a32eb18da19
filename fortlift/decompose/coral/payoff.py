"""Whether offloading a kernel pays, and from what size. Both sides are estimates.

Coral sits beside a host that the compiler knows nothing of, so the rival is the same core's scalar code, started for
nothing. A faster host gains less, and the host's packing of the windows is not counted.
"""

from dataclasses import dataclass, replace

from fortlift.decompose.coral.estimate import LAUNCH, estimate
from fortlift.decompose.coral.plan import CoralPlan, Lanes
from fortlift.tensor.graph import Axis

PREMISE = "against scalar code on the same core, since the host is unknown; the host's packing is not counted"


@dataclass(frozen=True)
class CoralPayoff:
    break_even: int | None  # the fewest iterations from which the plan, with its launch, is faster
    speedup: float  # at the extents that the plan was chosen for


def payoff(plan: CoralPlan) -> CoralPayoff:
    scalar = replace(plan, lanes=Lanes(), tiling=None)

    def speedup(extents: dict[Axis, int]) -> float:
        return (estimate(scalar, extents).cycles - LAUNCH) / estimate(plan, extents).cycles

    break_even = None
    for extents in _shrinking(plan):
        if speedup(extents) <= 1:
            break
        break_even = estimate(plan, extents).iterations
    return CoralPayoff(break_even, speedup(dict(plan.kernel.typical)))


def _shrinking(plan: CoralPlan) -> list[dict[Axis, int]]:
    """From the plan's own extents, halving all until one iteration is left."""
    sizes = [dict(plan.kernel.typical)]
    while any(extent > 1 for extent in sizes[-1].values()):
        sizes.append({axis: max(extent // 2, 1) for axis, extent in sizes[-1].items()})
    return sizes
