"""What taking a source's loop nests to a device means, whichever the device."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Generic, TypeVar

from fortlift.diagnostics import InvalidIR, KeepOnCpu, Remark
from fortlift.driver.options import Options
from fortlift.frontend.fusion import Fusion
from fortlift.frontend.nest import Nest
from fortlift.host.interface import DeviceCall
from fortlift.hostcode.tables import MOST_LOOP_AXES, loop_axes
from fortlift.lifting.lift import lift
from fortlift.ops import Type
from fortlift.tensor.graph import Graph, Node, Program, walk
from fortlift.tensor.passes.pipeline import optimize_nest

Part = TypeVar("Part")

_FAULTS = (InvalidIR, ArithmeticError, AssertionError, LookupError, TypeError, ValueError)


@dataclass(frozen=True)
class Loop(Generic[Part]):
    label: str
    program: Program
    parts: tuple[Part, ...]  # one for each graph
    lifted: Program | None = None  # before the passes
    is_fused: bool = False
    is_spare: bool = False  # a fused loop normally runs in its place


@dataclass(frozen=True)
class Generated:
    """A back end's files, with the names of those that have a role in the build."""

    files: Mapping[str, bytes] = field(default_factory=dict)
    host: tuple[str, ...] = ()
    kernels: str | None = None
    designs: Mapping[str, str] = field(default_factory=dict)
    embedded: tuple[str, ...] = ()


class Offloading(ABC, Generic[Part]):
    def __init__(self, prefix: str, options: Options) -> None:
        self.prefix, self.options = prefix, options
        self.loops: list[Loop[Part]] = []
        self.remarks: list[Remark] = []

    def __call__(self, nest: Nest) -> DeviceCall:
        try:
            loop = self._optimized(lift(nest, self.options.real8))
        except RecursionError:
            raise KeepOnCpu(
                "its expressions, IFs or jumps are nested too deeply to analyse; split the longest of them"
            ) from None
        except _FAULTS as fault:
            raise KeepOnCpu(
                f"fortlift itself failed on it ({type(fault).__name__}: {fault}); please report this"
            ) from fault
        self.loops.append(loop)
        if remark := self._precision_remark(loop.program):
            self.remarks.append(Remark(nest.position, remark))
        return self._call(loop)

    def fuse(self, fusion: Fusion, first: DeviceCall, second: DeviceCall) -> DeviceCall | None:
        """Only where isl proves the fused loops parallel, and the estimate says that one launch beats two."""
        pair = [self.loop_behind(first), self.loop_behind(second)]
        if not all(_is_parallel(loop.program) for loop in pair):
            return None
        try:
            program = lift(fusion.nest, self.options.real8)
            if not _is_parallel(program) or not fusion.indices <= {axis.name for axis in program.graphs[0].parallel}:
                return None
            fused = self._optimized(program)
        except (KeepOnCpu, RecursionError, *_FAULTS):
            return None
        if not self._pays([part for loop in pair for part in loop.parts], fused.parts):
            return None
        fused = replace(fused, label=f"{pair[0].label.partition('_to_')[0]}_to_{pair[1].label}", is_fused=True)
        kept = (loop for loop in self.loops if not (loop is pair[0] and loop.is_fused))
        self.loops = [*(replace(loop, is_spare=True) if loop in pair else loop for loop in kept), fused]
        return self._call(fused)

    def add(self, program: Program) -> None:
        """Takes a program that comes from no nest, as it stands."""
        self.loops.append(self._plan(program))

    def symbol(self, loop: Loop[Part]) -> str:
        """Of the function that runs the loop."""
        return f"{self.prefix}_{loop.label}"

    def loop_behind(self, call: DeviceCall) -> Loop[Part]:
        return next(loop for loop in self.loops if self.symbol(loop) == call.symbol)

    @property
    def programs(self) -> dict[str, Program]:
        """By the symbol of each one's device loop."""
        return {self.symbol(loop): loop.program for loop in self.loops}

    @abstractmethod
    def generate(self) -> Generated:
        """Asked for once every loop of the source is known."""

    @abstractmethod
    def listing(self, level: str) -> list[str]:
        """One of the levels below the tensor graph, as text."""

    @abstractmethod
    def _plan(self, program: Program) -> Loop[Part]:
        """Raises KeepOnCpu."""

    @abstractmethod
    def _pays(self, apart: Sequence[Part], fused: Sequence[Part]) -> bool:
        """Whether two loops are faster as one."""

    def _emulation_remark(self, nodes: Sequence[Node]) -> str:
        return "real(8) is emulated in software"

    def _call(self, loop: Loop[Part]) -> DeviceCall:
        program, written = loop.program, loop.program.written
        arguments = ((array.variable, array in written) for array in program.arguments if array.variable)
        return DeviceCall(self.symbol(loop), tuple(arguments))

    def _optimized(self, program: Program) -> Loop[Part]:
        try:
            loop = self._plan(optimize_nest(program, self.options.passes))
        except KeepOnCpu:  # apart, graphs may fit a core that they overfill together
            users_own = [each for each in self.options.passes if not isinstance(each, str)]
            loop = self._plan(optimize_nest(program, users_own))
        return replace(loop, lifted=program)

    def _label(self, program: Program) -> str:
        label = f"line{program.position.line}"
        namesakes = sum(loop.program.position.line == program.position.line for loop in self.loops)
        return f"{label}_{namesakes + 1}" if namesakes else label

    def _precision_remark(self, program: Program) -> str | None:
        if any(array.variable and array.variable.type is not array.type for array in program.arguments):
            return "real(8) is computed in real(4); `fortlift check` shows what that loses"
        nodes = (node for graph in program.graphs for node in walk(graph.roots))
        doubles = [node for node in nodes if node.args and node.args[-1].type is Type.F64]
        return self._emulation_remark(doubles) if doubles else None


def _is_parallel(program: Program) -> bool:
    return len(program.graphs) == 1 and not program.graphs[0].serial and not program.doubts


def require_few_axes(program: Program, graphs: Sequence[Graph]) -> None:
    if len(loop_axes(program, graphs)) > MOST_LOOP_AXES:
        raise KeepOnCpu(
            f"it holds more than {MOST_LOOP_AXES} loops, array operations and private arrays; "
            "move independent parts to other loops"
        )


def show(level: str, offloaders: Sequence[Offloading[Any]]) -> str:
    """One level of all the sources, as text."""
    if level == "tensor":
        from fortlift.tensor.mlir.module import export  # only this level needs it

        return export([(loop.label, loop.program) for offloader in offloaders for loop in offloader.loops])
    return "\n".join(line for offloader in offloaders for line in offloader.listing(level))
