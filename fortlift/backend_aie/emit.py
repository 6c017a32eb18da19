"""The files of a link: a design for each group of loops, their kernels, and the host code."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import jinja2

from fortlift.backend_aie import product
from fortlift.backend_aie.design import mlir_fields, stage_symbol
from fortlift.backend_aie.host import Launch, design_table, loop_tables
from fortlift.backend_aie.kernel import kernel_body
from fortlift.hlaie.ir import Design, Routine, Transfer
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


@dataclass(frozen=True)
class DeviceLoop:
    symbol: str
    program: Program
    launches: tuple[Launch, ...]


def emit_kernels(name: str, designs: Sequence[Design], vectorize: bool, fast_math: bool) -> Emitted:
    """The designs, and one file with all of their kernels."""
    source = _sources(routine.program for design in designs for routine in design.routines[0])
    kernels = f"{name}_kernels.cc"
    design_files = {design.name: f"{design.name}.mlir" for design in designs}
    files = {}
    for design in designs:
        template = _TEMPLATES.get_template("product.mlir.jinja" if design.wiring.panels else "design.mlir.jinja")
        files[design_files[design.name]] = template.render(mlir_fields(design, f"{name}_kernels.o"))
    files[kernels] = _TEMPLATES.get_template("kernels.cc.jinja").render(
        source=source,
        fast_math=fast_math,
        flavour="vector" if vectorize else "scalar",
        groups=[_kernel_group(design, stage) for design in designs for stage in range(design.wiring.stages)],
    )
    return Emitted(files, design_files, kernels)


def emit_host(loops: Sequence[DeviceLoop], designs: Sequence[Design]) -> str:
    return _TEMPLATES.get_template("host.cc.jinja").render(
        source=_sources(loop.program for loop in loops),
        designs={design.name: design_table(design) for design in designs},
        loops=[(loop_tables(each.program, each.launches), each.symbol, cite(each.program.position)) for each in loops],
    )


def _sources(programs: Iterable[Program]) -> str:
    return comment(", ".join(dict.fromkeys(Path(program.position.file).name for program in programs)))


def _kernel_group(design: Design, stage: int) -> dict[str, object]:
    def describe(routine: Routine) -> dict[str, object]:
        if routine.plan.product:
            return {"name": routine.name, "position": cite(routine.program.position), **product.describe(routine)}
        transfers = (each for each in routine.body if isinstance(each, Transfer))
        return {
            "name": routine.name,
            "position": cite(routine.program.position),
            "body": kernel_body(routine),
            "held": [f"{{{(each.held or 0) // 4}, {each.bytes // 4}}}" for each in transfers],
            "plan": routine.plan,
            "tile": [routine.plan.size(axis) for axis in routine.plan.axes],
            "receives": routine.stage.receives,
            "sends": routine.stage.sends,
        }

    symbol = stage_symbol(design, stage)
    kernels = list(map(describe, design.routines[stage]))
    return {"symbol": symbol, "table": f"{symbol}_kernels", "kernels": kernels, "panels": design.wiring.panels}
