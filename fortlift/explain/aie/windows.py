"""The windows on a core's streams, and the memory that they and the code take."""

from collections.abc import Sequence

from fortlift.decompose.aie import plan as planned
from fortlift.decompose.aie.cuts import code_bytes
from fortlift.decompose.aie.plan import Plan, Traffic
from fortlift.decompose.aie.product import LIBRARY_CODE_BYTES
from fortlift.decompose.windows import Window
from fortlift.driver.offload.aie import COSTS
from fortlift.explain.explanation import Allocation, MemoryUse, StageWork
from fortlift.explain.graphs import users_of
from fortlift.explain.words import counted
from fortlift.hostcode.citations import Origins
from fortlift.tensor.text import access_text


def windows_of(traffic: Traffic) -> list[Window]:
    """Lists them in the order that the loop's text names them."""
    return sorted(traffic.windows, key=lambda window: window.contents[0].node.number)


def window_text(window: Window, plan: Plan) -> str:
    access, spans, is_bf16 = window.in_memory, window.spans[::-1], plan.is_rounded(window)
    sizes = " x ".join(str(span.reach(plan.tiling.tile)) for span in spans) or "1"
    notes = [f"{sizes} {'bf16' if is_bf16 else window.type.value}"]
    if window.element_bytes < window.type.bytes:
        notes.append(f"as {counted(window.element_bytes, 'byte')} each")
    if any(span.halo for span in spans):
        notes.append("the tile with its halo")
    if window.transposed:
        notes.append("transposed on the core")
    if window.store and window.store.combiner:
        notes.append("as each core's share, which the host combines")
    elif access and access.array.element_bytes != window.element_bytes:
        notes.append("converted by the host")
    elif not window.is_direct:
        notes.append("staged by the host, since DMA cannot describe it")
    if is_bf16:
        notes.append("rounded by the cores in a launch before")
    others = f" and {counted(len(window.contents) - 1, 'neighbour')}" if len(window.contents) > 1 else ""
    return f"{access_text(access) if access else window.name}{others}: {', '.join(notes)}"


def users(traffic: Traffic, plan: Plan) -> Origins:
    accesses = (window.in_memory for window in windows_of(traffic))
    return frozenset().union(*(users_of(access.array, plan.graph) for access in accesses if access))


def data_memory(plan: Plan, stage: planned.Stage) -> MemoryUse:
    buffers_in, buffers_out = plan.buffers_in, plan.buffers_out
    blocks = (
        Allocation(
            f"{counted(buffers_in, 'buffer')} in",
            buffers_in * stage.receives.bytes,
            "in",
            users(stage.receives, plan),
        ),
        Allocation(
            f"{counted(buffers_out, 'buffer')} out",
            buffers_out * stage.sends.bytes,
            "out",
            users(stage.sends, plan),
        ),
        Allocation("scratch", stage.scratch_bytes),
        Allocation("stack", stage.cut.stack_bytes),
        Allocation("parameters, tables", plan.device.parameter_bytes + plan.device.reserved_bytes),
    )
    name = "each core" if len(plan.stages) == 1 else "the fullest core"
    return MemoryUse(name, plan.wiring.device.core.memory_bytes, tuple(block for block in blocks if block.bytes))


def program_memory(plan: Plan, stages: Sequence[StageWork]) -> MemoryUse:
    """The planner keeps a ninth of it free, in case the estimate is low."""
    sizes = [code_bytes([stage.cut], COSTS) + LIBRARY_CODE_BYTES * bool(plan.product) for stage in plan.stages]
    code = Allocation("code, by an estimate", max(sizes), "code", stages[sizes.index(max(sizes))].origins)
    return MemoryUse("its program memory", plan.wiring.device.program_bytes, (code,), is_estimated=True)
