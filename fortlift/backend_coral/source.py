"""From a kernel to its plan, and from a plan to its C."""

from collections.abc import Iterable

from fortlift.backend_coral import body, streaming
from fortlift.backend_coral.kernel import Kernel
from fortlift.backend_coral.lanes import choose_lanes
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


def preamble(title: str, choices: Choices) -> list[str]:
    headers = ["fortlift_kernel.h", *["fortlift_dma.h"] * choices.device.dma]
    return [
        f"// {comment(title)}, written by fortlift for {choices.device.isa}.",
        *(f'#include "{h}"' for h in headers),
    ]


def encoded(lines: Iterable[str]) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode()
