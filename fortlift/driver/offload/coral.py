"""Takes each loop nest of one source down to programs for Coral, and the host code that launches them."""

from collections.abc import Sequence

from fortlift.backend_coral import hosted, printer
from fortlift.backend_coral.host import host_code
from fortlift.backend_coral.plan import Choices
from fortlift.backend_coral.toolchain import find_zig
from fortlift.decompose.schedule import Switches
from fortlift.devices import coral_device
from fortlift.diagnostics import FortliftError, InvalidIR
from fortlift.driver.offload.base import Generated, Loop, Offloading, require_few_axes
from fortlift.driver.options import Options, UsageError
from fortlift.tensor.graph import Program


def choices_for(options: Options, reassociate: bool) -> Choices:
    device = coral_device(int(options.coral_core), options.high_memory, options.dma)
    switches = Switches(ping_pong=options.double_buffer, dma=options.async_dma)
    return Choices(device, options.vectorize, reassociate, options.fast_math, switches)


class CoralOffloader(Offloading[hosted.Part]):
    def _plan(self, program: Program) -> Loop[hosted.Part]:
        require_few_axes(program, program.graphs)
        # Fortran fixes the order of a loop's sum. A model, whose arrays have shapes, does not.
        is_model = any(array.shape for array in program.arguments)
        label, choices = self._label(program), choices_for(self.options, self.options.fast_math or is_model)
        find_zig()  # its absence is an error, while its refusal costs only this loop
        try:
            return Loop(label, *hosted.build(f"{self.prefix}_{label}", program, choices))
        except FortliftError as fault:
            raise InvalidIR(" ".join(str(fault).split())[:400]) from fault

    def _pays(self, apart: Sequence[hosted.Part], fused: Sequence[hosted.Part]) -> bool:
        """Unless the values no longer fit the registers, or the code ITCM."""
        narrowest = min(part.plan.lanes.lmul for part in apart)
        return (
            len(fused) == 1
            and not fused[0].plan.choices.compact
            and 2 * fused[0].plan.lanes.lmul >= narrowest
            and all(fused[0].plan.lanes.axis or not part.plan.lanes.axis for part in apart)
        )

    def generate(self) -> Generated:
        if not self.loops:
            return Generated()
        files = {name: data for loop in self.loops for part in loop.parts for name, data in part.binary.files.items()}
        host = f"{self.prefix}_host.cc"
        code = host_code([(self.symbol(loop), loop.program, loop.parts) for loop in self.loops])
        return Generated({**files, host: code}, (host,), embedded=tuple(files))

    def listing(self, level: str) -> list[str]:
        if level != "plan":
            raise UsageError(f"the level {level} is only for the target aie")
        lines = []
        for loop in self.loops:
            for number, part in enumerate(loop.parts, 1):
                which = f", part {number} of {len(loop.parts)}" * (len(loop.parts) > 1)
                lines.append(f"{loop.program.position}{which}: {part.binary.layout.itcm} bytes of ITCM")
                lines += [*(f"  {line}" for line in printer.show(part.plan)), ""]
        return lines
