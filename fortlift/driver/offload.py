"""Takes each loop nest of one source down to a design: lift, decompose, share designs, lower, emit."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from fortlift.backend_aie.emit import DeviceLoop, Emitted, emit
from fortlift.backend_aie.host import Launch
from fortlift.backend_aie.library import costs
from fortlift.decompose import printer as plan_printer
from fortlift.decompose.plan import Choices, Costs, Plan
from fortlift.decompose.product import share_with_products
from fortlift.decompose.schedule import Switches
from fortlift.decompose.search import Decomposition, decompose
from fortlift.decompose.verify import verify
from fortlift.devices import AIE_BY_COLUMNS
from fortlift.diagnostics import InvalidIR, KeepOnCpu, Remark
from fortlift.driver.options import Options
from fortlift.frontend.fusion import Fusion
from fortlift.frontend.nest import Nest, Type
from fortlift.hlaie import printer as hlaie_printer
from fortlift.hlaie.lower import lower, steps
from fortlift.host.interface import DeviceCall
from fortlift.hostcode.tables import MOST_LOOP_AXES, loop_axes
from fortlift.lifting.lift import lift
from fortlift.tensor.graph import Program, walk
from fortlift.tensor.passes.pipeline import optimize_nest

COSTS = Costs(costs.cycles, costs.code_bytes)
BF16_REMARK = "the operands of this matrix product are rounded to bf16; `fortlift check` shows what that loses"
_FAULTS = (InvalidIR, ArithmeticError, AssertionError, LookupError, TypeError, ValueError)


@dataclass(frozen=True)
class _Loop:
    label: str
    program: Program
    parts: tuple[Decomposition, ...]  # one for each graph
    is_fused: bool = False
    is_spare: bool = False  # a fused loop normally runs in its place


Member = tuple[str, Program, Plan]


class Offloader:
    def __init__(self, prefix: str, options: Options) -> None:
        self._prefix, self._options = prefix, options
        device = AIE_BY_COLUMNS[options.columns]
        switches = Switches(options.forall, options.fork, options.double_buffer, options.async_dma)
        self._choices = Choices(
            device, options.strategy, options.cores, options.tile, options.vectorize, switches, options.matmul
        )
        self.loops: list[_Loop] = []
        self.remarks: list[Remark] = []

    def __call__(self, nest: Nest) -> DeviceCall:
        try:
            loop = self._optimized(lift(nest, self._options.real8))
        except RecursionError:
            raise KeepOnCpu("it is nested too deeply to analyse; split its longest statement") from None
        except _FAULTS as fault:
            raise KeepOnCpu(
                f"fortlift itself failed on it ({type(fault).__name__}: {fault}); please report this"
            ) from fault
        self.loops.append(loop)
        if remark := _precision_remark(loop.program):
            self.remarks.append(Remark(nest.position, remark))
        return self._call(loop)

    def fuse(self, fusion: Fusion, first: DeviceCall, second: DeviceCall) -> DeviceCall | None:
        """Only where isl proves the fused loops parallel, and the estimate says that one launch beats two."""
        by_symbol = {f"{self._prefix}_{loop.label}": loop for loop in self.loops}
        pair = [by_symbol[first.symbol], by_symbol[second.symbol]]
        if not all(_is_parallel(loop.program) for loop in pair):
            return None
        try:
            program = lift(fusion.nest, self._options.real8)
            if not _is_parallel(program) or not fusion.indices <= {axis.name for axis in program.graphs[0].parallel}:
                return None
            fused = self._optimized(program)
        except (KeepOnCpu, RecursionError, *_FAULTS):
            return None
        apart = [part for loop in pair for part in loop.parts]
        saved = sum(part.cycles(part.plan) for part in apart) - sum(part.cycles(part.plan) for part in fused.parts)
        # A longer pipeline would need a design to itself.
        is_longer = any(len(part.plan.stages) > max(len(each.plan.stages) for each in apart) for part in fused.parts)
        if is_longer or saved + self._choices.device.rates.launch < 0:
            return None
        fused = replace(fused, label=f"{pair[0].label.partition('_to_')[0]}_to_{pair[1].label}", is_fused=True)
        kept = (loop for loop in self.loops if not (loop is pair[0] and loop.is_fused))
        self.loops = [*(replace(loop, is_spare=True) if loop in pair else loop for loop in kept), fused]
        return self._call(fused)

    def _call(self, loop: _Loop) -> DeviceCall:
        program, written = loop.program, loop.program.written
        arguments = ((array.variable, array in written) for array in program.arguments if array.variable)
        return DeviceCall(f"{self._prefix}_{loop.label}", tuple(arguments))

    def add(self, program: Program) -> None:
        """Takes a program that comes from no nest, as it stands."""
        self.loops.append(self._plan(program))

    def _optimized(self, program: Program) -> _Loop:
        try:
            return self._plan(optimize_nest(program, self._options.passes))
        except KeepOnCpu:  # apart, graphs may fit a core that they overfill together
            return self._plan(program)

    def _plan(self, program: Program) -> _Loop:
        parts = tuple(decompose(graph, self._choices, COSTS) for graph in program.graphs)
        if len(loop_axes(program, (part.plan.graph for part in parts))) > MOST_LOOP_AXES:
            raise KeepOnCpu(f"it holds more than {MOST_LOOP_AXES} loops; split it")
        label = f"line{program.position.line}"
        namesakes = sum(loop.program.position.line == program.position.line for loop in self.loops)
        return _Loop(f"{label}_{namesakes + 1}" if namesakes else label, program, parts)

    @cached_property
    def designs(self) -> dict[str, list[Member]]:
        """The graphs of each design. Asked for once every loop of the source is known."""
        spares_last = sorted(self.loops, key=lambda loop: loop.is_spare)
        graphs = [(loop, number) for loop in spares_last for number in range(len(loop.parts))]
        designs: dict[str, list[Member]] = {}
        for group in share_with_products([loop.parts[number] for loop, number in graphs], COSTS):
            members = designs[f"{self._prefix}_design{len(designs) + 1}"] = []
            for place, plan in group:
                verify(plan)
                loop, number = graphs[place]
                members.append((_graph_label(loop, number), loop.program, plan))
                if plan.product and self._options.matmul == "bf16":
                    self.remarks.append(Remark(loop.program.position, BF16_REMARK))
        return designs

    @property
    def programs(self) -> dict[str, Program]:
        """By the symbol of each one's device loop."""
        return {f"{self._prefix}_{loop.label}": loop.program for loop in self.loops}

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
        loops = [
            DeviceLoop(f"{self._prefix}_{loop.label}", loop.program, launches) for loop, launches in self.launches()
        ]
        designs = [lower(name, members) for name, members in self.designs.items()]
        return emit(self._prefix, loops, designs, self._options.vectorize, self._options.fast_math)


def _is_parallel(program: Program) -> bool:
    return len(program.graphs) == 1 and not program.graphs[0].serial and not program.doubts


def _graph_label(loop: _Loop, number: int) -> str:
    return loop.label if len(loop.parts) == 1 else f"{loop.label}_part{number + 1}"


def _precision_remark(program: Program) -> str | None:
    if any(array.variable and array.variable.type is not array.type for array in program.arguments):
        return "real(8) is computed in real(4); `fortlift check` shows what that loses"
    nodes = [
        node for graph in program.graphs for node in walk(graph.roots) if node.args and node.args[-1].type is Type.F64
    ]
    if not nodes:
        return None
    double, single = (sum(costs.cycles(node.op.label, type.value) for node in nodes) for type in (Type.F64, Type.F32))
    return f"real(8) is emulated in software, at about {double / single:.0f} times the modelled cycles of real(4)"


def show(level: str, offloaders: Sequence[Offloader]) -> str:
    """One level of all the sources, as text."""
    if level == "tensor":
        from fortlift.tensor.mlir.module import export  # only this level needs it

        return export([(loop.label, loop.program) for offloader in offloaders for loop in offloader.loops])
    lines = []
    for offloader in offloaders:
        for loop, launches in offloader.launches() if level == "plan" else ():
            for number, launch in enumerate(launches, 1):
                part = f", part {number} of {len(launches)}" * (len(launches) > 1)
                lines += [f"{loop.program.position}{part}: kernel {launch.kernel} of {launch.design}"]
                lines += [*(f"  {line}" for line in plan_printer.show(launch.plan)), ""]
        for name, members in offloader.designs.items() if level == "hlaie" else ():
            lines += [f"// {title}\n{hlaie_printer.show(design)}\n" for title, design in steps(name, members)]
    return "\n".join(lines)
