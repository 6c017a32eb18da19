"""The files of a link: a design for each group of loops, their kernels, and the host code."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import jinja2

from fortlift.backend_aie.cpu_kernels import cpu_kernel, symbol_on_cpu
from fortlift.backend_aie.design import mlir_fields
from fortlift.backend_aie.host import ChainLink, Launch, design_table, loop_tables
from fortlift.backend_aie.kernels import firmware_fields
from fortlift.backend_aie.sample import sample
from fortlift.decompose.aie.plan import Plan
from fortlift.diagnostics import Position
from fortlift.hlaie.ir import Design
from fortlift.hostcode.citations import cite
from fortlift.hostcode.names import comment
from fortlift.tensor.graph import Program

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("fortlift.backend_aie"),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    keep_trailing_newline=True,
)


@dataclass(frozen=True)
class Emitted:
    files: Mapping[str, str]
    designs: Mapping[str, str]  # the file of each, by the name under which the host code loads it
    kernels: str
    configured: tuple[str, ...]  # the designs that an instruction stream may load


@dataclass(frozen=True)
class DeviceLoop:
    symbol: str
    program: Program
    launches: tuple[Launch, ...]
    link: ChainLink | None


def emit_kernels(name: str, designs: Sequence[Design], shown: Sequence[Plan | None], fast_math: bool) -> Emitted:
    """The designs, and one file with all of their kernels. Each design shows a launch of its plan in `shown`."""
    routines = [routine for design in designs for routine in design.firmware[0].routines]
    kernels, design_files = f"{name}_kernels.cc", {design.name: f"{design.name}.mlir" for design in designs}
    files = {}
    for design, plan in zip(designs, shown, strict=True):
        fields = mlir_fields(design) | {"object": f"{name}_kernels.o", "sample": sample(design, plan)}
        files[design_files[design.name]] = _TEMPLATES.get_template("design.mlir.jinja").render(fields)
    files[kernels] = _TEMPLATES.get_template("kernels.cc.jinja").render(
        source=_sources(routine.position for routine in routines) or "loops that only copy",
        architecture=designs[0].device.architecture,
        fast_math=fast_math,
        flavour="vector" if all(routine.lanes > 1 for routine in routines) else "scalar",
        firmwares=[firmware_fields(design, stage) for design in designs for stage in range(len(design.firmware))],
    )
    return Emitted(files, design_files, kernels, _configured(designs))


def emit_host(loops: Sequence[DeviceLoop], designs: Sequence[Design]) -> str:
    return _TEMPLATES.get_template("host.cc.jinja").render(
        source=_sources(loop.program.position for loop in loops),
        designs={design.name: design_table(design) for design in designs},
        configured=_configured(designs),
        loops=[
            (loop_tables(each.symbol, each.program, each.launches, each.link), each.symbol, cite(each.program.position))
            for each in loops
        ],
        on_cpu=[symbol_on_cpu(each.symbol) for each in loops if each.link and each.link.plan.cut],
    )


def emit_cpu_kernels(loops: Sequence[DeviceLoop]) -> str | None:
    kernels = [
        (symbol_on_cpu(each.symbol), cite(each.program.position), cpu_kernel(each.program, each.link.plan))
        for each in loops
        if each.link and each.link.plan.cut
    ]
    source = _sources(loop.program.position for loop in loops)
    return _TEMPLATES.get_template("cpu.cc.jinja").render(source=source, kernels=kernels) if kernels else None


def _configured(designs: Sequence[Design]) -> tuple[str, ...]:
    return tuple(design.name for design in designs if design.firmware[0].chain_bytes)


def _sources(positions: Iterable[Position]) -> str:
    return comment(", ".join(dict.fromkeys(Path(position.file).name for position in positions)))
