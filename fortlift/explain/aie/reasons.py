"""Why a plan for the AIE array is as it is, in words."""

from fortlift.decompose.aie.cuts import Operations
from fortlift.decompose.aie.plan import Choices, Plan
from fortlift.devices import KIB
from fortlift.driver.offload.aie import COSTS, AieLoop, SharedDesign
from fortlift.explain.words import counted


def code_limit(plan: Plan) -> list[str]:
    limit = plan.wiring.device.program_bytes
    if plan.wiring.stages == 1 or len(Operations(plan.graph, COSTS, Choices(plan.device)).cut(1)) == 1:
        return []
    return [f"by an estimate, all its code would not safely fit one core's {limit // KIB} KiB"]


def division(plan: Plan) -> str:
    wiring, stages = plan.wiring, plan.wiring.stages
    if wiring.panels:
        sums = " x ".join(str(plan.size(axis)) for axis in plan.parallel)
        return f"a matrix product in {wiring.panels.precision}: each core keeps {sums} sums through all of the terms"
    if stages == 1:
        return (
            "one core does all the work" if wiring.replicas == 1 else "each core does all the operations, on its tiles"
        )
    pipelines = "one pipeline" if wiring.replicas == 1 else f"each of {wiring.replicas} pipelines"
    return f"in {pipelines}, {stages} cores share the operations, and pass values through the memory of neighbours"


def streams(plan: Plan) -> str:
    if plan.product:
        return "a core has two ports in: its column shares one operand on the first, and its row the other"
    receives, device = plan.stages[0].receives, plan.wiring.device
    windows = [window for packet in receives.per_step for window in packet.windows]
    if len(windows) < 2:
        return f"a step needs {'one window' if windows else 'no array'}, so one of a core's two ports in is enough"
    packets = "in one packet" if len(receives.per_step) == 1 else f"as {len(receives.per_step)} packets"
    ports = f"a core has only {device.core.channels} ports in, and a memory tile only {device.memory.channels} out"
    return f"{len(windows)} windows share one stream, {packets}: {ports}"


def buffering(plan: Plan) -> str:
    if plan.schedule.overlaps:
        return "the next tile travels while a core computes"
    return (
        "a core waits for each copy"
        if plan.schedule.buffers > 1
        else "with one buffer, copies and computing take turns"
    )


def shared_design(loop: AieLoop, design: SharedDesign) -> list[str]:
    others = {each.loop for each in design.tenants if not each.loop.graphs.is_spare} - {loop}
    rates = loop.parts[0].plan.wiring.device.rates
    milliseconds = 1e3 * rates.reconfiguration / rates.hertz
    saving = f"since loading another takes {milliseconds:.1f} ms"
    return [f"it shares its design with {counted(len(others), 'other loop')}, {saving}"] if others else []
