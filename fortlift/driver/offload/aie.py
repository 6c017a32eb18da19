"""Takes each loop nest of one source down to a design: lift, decompose, share designs, lower, emit."""

from collections.abc import Sequence
from functools import cached_property

from fortlift.backend_aie.emit import DeviceLoop, Emitted, emit
from fortlift.backend_aie.host import Launch
from fortlift.backend_aie.library import costs
from fortlift.decompose.aie import printer as plan_printer
from fortlift.decompose.aie.plan import Choices, Costs, Plan
from fortlift.decompose.aie.product import share_with_products
from fortlift.decompose.aie.search import Decomposition, decompose
from fortlift.decompose.aie.verify import verify
from fortlift.decompose.schedule import Switches
from fortlift.devices import AIE_BY_COLUMNS
from fortlift.diagnostics import Remark
from fortlift.driver.offload.base import Generated, Loop, Offloading, require_few_axes
from fortlift.driver.options import Options
from fortlift.hlaie import printer as hlaie_printer
from fortlift.hlaie.lower import lower, steps
from fortlift.ops import Type
from fortlift.tensor.graph import Node, Program

COSTS = Costs(costs.cycles, costs.code_bytes)
BF16_REMARK = "the operands of this matrix product are rounded to bf16; `fortlift check` shows what that loses"
_Loop = Loop[Decomposition]
Member = tuple[str, Program, Plan]


class AieOffloader(Offloading[Decomposition]):
    def __init__(self, prefix: str, options: Options) -> None:
        super().__init__(prefix, options)
        device = AIE_BY_COLUMNS[options.columns]
        switches = Switches(options.forall, options.fork, options.double_buffer, options.async_dma)
        self._choices = Choices(
            device, options.strategy, options.cores, options.tile, options.vectorize, switches, options.matmul
        )

    def _plan(self, program: Program) -> _Loop:
        require_few_axes(program, program.graphs)  # before the search, which takes far longer
        parts = tuple(decompose(graph, self._choices, COSTS) for graph in program.graphs)
        require_few_axes(program, [part.plan.graph for part in parts])
        return Loop(self._label(program), program, parts)

    def _pays(self, apart: Sequence[Decomposition], fused: Sequence[Decomposition]) -> bool:
        saved = sum(part.cycles(part.plan) for part in apart) - sum(part.cycles(part.plan) for part in fused)
        # A longer pipeline would need a design to itself.
        is_longer = any(len(part.plan.stages) > max(len(each.plan.stages) for each in apart) for part in fused)
        return not is_longer and saved + self._choices.device.rates.launch >= 0

    def _emulation_remark(self, nodes: Sequence[Node]) -> str:
        double, single = (sum(costs.cycles(n.op.label, type.value) for n in nodes) for type in (Type.F64, Type.F32))
        cost = f", so its arithmetic takes about {double / single:.0f} times the modelled cycles of real(4)"
        return "real(8) is emulated" + cost * (double >= 2 * single)

    @cached_property
    def designs(self) -> dict[str, list[Member]]:
        """The graphs of each design. Asked for once every loop of the source is known."""
        spares_last = sorted(self.loops, key=lambda loop: loop.is_spare)
        graphs = [(loop, number) for loop in spares_last for number in range(len(loop.parts))]
        designs: dict[str, list[Member]] = {}
        for group in share_with_products([loop.parts[number] for loop, number in graphs], COSTS):
            members = designs[f"{self.prefix}_design{len(designs) + 1}"] = []
            for place, plan in group:
                verify(plan)
                loop, number = graphs[place]
                members.append((_graph_label(loop, number), loop.program, plan))
                if plan.product and self.options.matmul == "bf16":
                    self.remarks.append(Remark(loop.program.position, BF16_REMARK))
        return designs

    def members(self, loop: _Loop) -> list[tuple[str, Member]]:
        """Each graph of the loop, with the name of its design."""
        by_label = {member[0]: (name, member) for name, members in self.designs.items() for member in members}
        return [by_label[_graph_label(loop, number)] for number in range(len(loop.parts))]

    def launches(self) -> list[tuple[_Loop, tuple[Launch, ...]]]:
        by_label = {
            label: Launch(plan, design, kernel)
            for design, members in self.designs.items()
            for kernel, (label, _, plan) in enumerate(members)
        }
        return [(loop, tuple(by_label[_graph_label(loop, n)] for n in range(len(loop.parts)))) for loop in self.loops]

    def emit(self) -> Emitted | None:
        if not self.loops:
            return None
        loops = [DeviceLoop(self.symbol(loop), loop.program, launches) for loop, launches in self.launches()]
        designs = [lower(name, members) for name, members in self.designs.items()]
        return emit(self.prefix, loops, designs, self.options.vectorize, self.options.fast_math)

    def generate(self) -> Generated:
        if not (emitted := self.emit()):
            return Generated()
        files = {name: text.encode("utf-8", "surrogateescape") for name, text in emitted.files.items()}
        return Generated(files, (emitted.host,), emitted.kernels, dict(emitted.designs))

    def listing(self, level: str) -> list[str]:
        lines = []
        for loop, launches in self.launches() if level == "plan" else ():
            for number, launch in enumerate(launches, 1):
                part = f", part {number} of {len(launches)}" * (len(launches) > 1)
                lines += [f"{loop.program.position}{part}: kernel {launch.kernel} of {launch.design}"]
                lines += [*(f"  {line}" for line in plan_printer.show(launch.plan)), ""]
        for name, members in self.designs.items() if level == "hlaie" else ():
            lines += [f"// {title}\n{hlaie_printer.show(design)}\n" for title, design in steps(name, members)]
        return lines


def _graph_label(loop: _Loop, number: int) -> str:
    return loop.label if len(loop.parts) == 1 else f"{loop.label}_part{number + 1}"
