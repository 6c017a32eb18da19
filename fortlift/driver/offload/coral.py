"""The steps for Coral. Each graph is a program of its own, so loops have nothing to share."""

from collections.abc import Iterator, Sequence

from fortlift.backend_coral import hosted
from fortlift.backend_coral.host import host_code
from fortlift.backend_coral.toolchain import find_zig
from fortlift.decompose.coral import printer
from fortlift.decompose.coral.plan import CoralChoices
from fortlift.decompose.schedule import Switches
from fortlift.devices import coral_device
from fortlift.diagnostics import FortliftError, InvalidIR
from fortlift.driver.offload.loop import LoopGraphs, PlannedLoop
from fortlift.driver.options import Options
from fortlift.driver.units import Generated, Unit
from fortlift.loops.printer import show
from fortlift.tensor.graph import Node

CoralLoop = PlannedLoop[hosted.HostedPart]


def choices_for(options: Options, reassociate: bool) -> CoralChoices:
    device = coral_device(int(options.coral_core), options.high_memory, options.dma)
    switches = Switches(ping_pong=options.double_buffer, dma=options.async_dma)
    return CoralChoices(device, options.vectorize, reassociate, options.arithmetic, switches, tile=options.tile)


def plan(loop: LoopGraphs) -> CoralLoop:
    """Only the compiled code shows whether a plan fits ITCM, so each plan comes with its ELF."""
    # Fortran fixes the order of a loop's sum. A model, whose arrays have shapes, does not.
    is_model = any(array.shape for array in loop.program.arguments)
    choices = choices_for(loop.options, loop.options.fast_math or is_model)
    find_zig()  # its absence is an error, while its refusal costs only this loop
    try:
        return PlannedLoop(loop, *hosted.build(loop.symbol, loop.program, choices))
    except FortliftError as fault:
        raise InvalidIR(" ".join(str(fault).split())[:400]) from fault


def pays(apart: Sequence[hosted.HostedPart], fused: Sequence[hosted.HostedPart]) -> bool:
    """Two loops are faster as one, unless the values no longer fit the registers, or the code ITCM."""
    narrowest = min(part.plan.lanes.lmul for part in apart)
    return (
        len(fused) == 1
        and not fused[0].plan.choices.compact
        and 2 * fused[0].plan.lanes.lmul >= narrowest
        and all(fused[0].plan.lanes.axis or not part.plan.lanes.axis for part in apart)
    )


def summary(part: hosted.HostedPart) -> list[str]:
    lanes = part.plan.lanes
    vectors = f"vectors of {lanes.width} along {lanes.axis.shown}" if lanes.axis else "scalar code"
    return [vectors, *(["tiles in DTCM, if its data does not fit there"] if part.plan.tiling else [])]


def emulation_remark(nodes: Sequence[Node]) -> str:
    return "real(8) is emulated in software"


def emit(loops: Sequence[CoralLoop]) -> list[Generated]:
    if not loops:
        return []
    files = {name: data for loop in loops for part in loop.parts for name, data in part.binary.files.items()}
    name = loops[0].graphs.source
    host = {f"{name}_host.cc": host_code([(loop.graphs.symbol, loop.program, loop.parts) for loop in loops])}
    return [Generated(Unit(name, host=tuple(host), embedded=tuple(files)), files | host, "coral")]


def show_plans(loop: CoralLoop) -> Iterator[str]:
    for number, part in enumerate(loop.parts):
        yield f"{loop.heading(number)}: {part.binary.layout.itcm} bytes of ITCM"
        yield from [*(f"  {line}" for line in printer.show(part.plan)), ""]


def show_loops(loop: CoralLoop) -> Iterator[str]:
    for number, part in enumerate(loop.parts):
        yield f"// {loop.heading(number)}"
        yield from (line for procedure in part.procedures for line in (*show(procedure), ""))
