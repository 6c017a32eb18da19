"""From a kernel to its plan, and from a plan to its C."""

from collections.abc import Iterable, Sequence

from fortlift.backend_coral import body, streaming
from fortlift.backend_coral.kernel import Kernel
from fortlift.backend_coral.lanes import choose_lanes
from fortlift.backend_coral.library import HEADER, SCALAR_FUNCTIONS
from fortlift.backend_coral.plan import Choices, Plan, verify
from fortlift.backend_coral.printer import show
from fortlift.backend_coral.tiling import choose_tiling
from fortlift.hostcode.names import comment
from fortlift.tensor.graph import Axis


def plan_kernel(kernel: Kernel, choices: Choices, axes: Iterable[Axis], room: int) -> Plan:
    """`axes` are those that vectors may run along, and `room` is the DTCM that is free for tiles."""
    lanes = choose_lanes(kernel, choices, axes)
    plan = Plan(kernel, lanes, choose_tiling(kernel, lanes, choices, room), choices)
    verify(plan, room)
    return plan


def functions(name: str, plan: Plan) -> list[str]:
    """The one called `name` takes the kernel's `signature`, and then scratch memory if the plan has tiles."""
    heading = [f"// {comment(line)}" for line in show(plan)]
    if plan.tiling:
        return heading + streaming.functions(name, plan, plan.tiling)
    return heading + body.function(name, plan.kernel, plan.lanes, plan.choices.contract)


def preamble(title: str, choices: Choices, plans: Sequence[Plan]) -> list[str]:
    """The maths library takes clang longer to read than all the rest, so only what is needed of it is included."""
    lines = [f"// {comment(title)}, written by fortlift for {choices.device.isa}.", '#include "fortlift_kernel.h"']
    if choices.device.dma:
        lines.append('#include "fortlift_dma.h"')
    calls = [
        (plan.lanes, node) for plan in plans for node in plan.kernel.nodes if (node.op, node.type) in SCALAR_FUNCTIONS
    ]
    if calls:
        lmuls = sorted({lanes.lmul for lanes, node in calls if lanes.axis in node.axes})
        lines += [f"#define FL_LMULS ({' | '.join(map(str, lmuls)) or 0})", f'#include "{HEADER}"']
    return lines
