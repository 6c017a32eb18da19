"""The files for one Fortran source: a design for each group of loops, their kernels, and the host code."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import jinja2

from fortlift.backend_aie import product
from fortlift.backend_aie.host import Launch, loop_tables
from fortlift.backend_aie.kernel import kernel_body
from fortlift.backend_aie.sample import sample
from fortlift.backend_aie.spelling import Number, dotted, spelling_of
from fortlift.decompose.mesh import feeds
from fortlift.decompose.plan import PARAMETER_WORDS
from fortlift.hlaie.ir import Design, Kernel, Memory, Routine, Transfer
from fortlift.hostcode.citations import cite
from fortlift.hostcode.names import comment
from fortlift.hostcode.tables import braced
from fortlift.tensor.graph import Program

STATE_WORDS = 32  # at least the size of core::State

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
    host: str


@dataclass(frozen=True)
class DeviceLoop:
    symbol: str
    program: Program
    launches: tuple[Launch, ...]


def emit(
    name: str, loops: Sequence[DeviceLoop], designs: Sequence[Design], vectorize: bool, fast_math: bool, release: Number
) -> Emitted:
    source = comment(Path(loops[0].program.position.file).name)
    kernels, host = f"{name}_kernels.cc", f"{name}_host.cc"
    design_files = {design.name: f"{design.name}.mlir" for design in designs}
    files = {design_files[design.name]: _design(design, Path(kernels).stem + ".o", release) for design in designs}
    files[kernels] = _TEMPLATES.get_template("kernels.cc.jinja").render(
        source=source,
        fast_math=fast_math,
        flavour="vector" if vectorize else "scalar",
        groups=[_kernel_group(design, stage) for design in designs for stage in range(design.wiring.stages)],
    )
    files[host] = _TEMPLATES.get_template("host.cc.jinja").render(
        source=source,
        designs=list(map(_host_design, designs)),
        loops=[(loop_tables(each.program, each.launches), each.symbol, cite(each.program.position)) for each in loops],
    )
    return Emitted(files, design_files, kernels, host)


def _symbol(design: Design, stage: int) -> str:
    return design.name if design.wiring.stages == 1 else f"{design.name}_stage{stage + 1}"


def _stack_bytes(design: Design, stage: int) -> int:
    return max(routine.stage.cut.stack_bytes for routine in design.routines[stage])


def _kernel_group(design: Design, stage: int) -> dict[str, object]:
    def describe(routine: Routine) -> dict[str, object]:
        if routine.plan.product:
            return {"name": routine.name, "position": cite(routine.program.position), **product.describe(routine)}
        transfers = (each for each in routine.body if isinstance(each, Transfer))
        return {
            "name": routine.name,
            "position": cite(routine.program.position),
            "body": kernel_body(routine),
            "held": [f"{{{each.held or 0}, {each.words}}}" for each in transfers],
            "plan": routine.plan,
            "tile": [routine.plan.size(axis) for axis in routine.plan.axes],
            "receives": routine.stage.receives,
            "sends": routine.stage.sends,
        }

    symbol = _symbol(design, stage)
    kernels = list(map(describe, design.routines[stage]))
    return {"symbol": symbol, "table": f"{symbol}_kernels", "kernels": kernels, "panels": design.wiring.panels}


def _design(design: Design, kernel_object: str, release: Number) -> str:
    tile_of, tiles = {}, {}
    for name, part in design.parts.items():
        assert part.place
        column, row = part.place
        tile_of[name] = (
            f"pe{column}_{row}"
            if isinstance(part, Kernel)
            else f"{'mem' if isinstance(part, Memory) else 'shim'}{column}"
        )
        tiles[tile_of[name]] = part.place
    words = {stream.name: stream.words for stream in design.streams}

    def link(*sides: tuple[str, ...]) -> str:
        names = (f"[{', '.join(f'@{name}' for name in side)}]" for side in sides)
        starts = (itertools.accumulate((words[name] for name in side[:-1]), initial=0) for side in sides)
        offsets = (str(list(start) if len(side) > 1 else []) for side, start in zip(sides, starts, strict=True))
        return f"{' -> '.join(names)} ({' '.join(offsets)})"

    def stage(number: int) -> dict[str, object]:
        in_words, out_words = design.wiring.packet_words[number : number + 2]
        scratch = max(16, *(routine.stage.scratch_words for routine in design.routines[number]))
        return {
            "symbol": _symbol(design, number),
            "in_words": in_words,
            "out_words": out_words,
            "scratch_words": scratch,
            "stack_bytes": _stack_bytes(design, number),
            "types": ", ".join(f"memref<{size}xi32>" for size in (PARAMETER_WORDS, STATE_WORDS, in_words, scratch)),
        }

    panels = design.wiring.panels
    return _TEMPLATES.get_template("product.mlir.jinja" if panels else "design.mlir.jinja").render(
        design=design,
        wiring=design.wiring,
        positions=dict.fromkeys(cite(routine.program.position) for routine in design.routines[0]),
        tiles=tiles,
        tile_of=tile_of,
        stages=list(map(stage, range(design.wiring.stages))),
        links=[link(*sides) for memory in design.memories for sides in memory.links],
        object=kernel_object,
        release=dotted(release),
        spelling=spelling_of(release),
        parameter_words=PARAMETER_WORDS,
        state_words=product.STATE_WORDS if panels else STATE_WORDS,
        sample=product.sample(design) if panels else sample(design),
    )


def _host_design(design: Design) -> dict[str, object]:
    places = ((kernel.place or (), _stack_bytes(design, kernel.stage)) for kernel in design.kernels)
    if panels := design.wiring.panels:
        shims = [(column, 0, panels.rows) for column in range(panels.columns)]
    else:
        shims = [(feed.shim, feed.channel, len(feed.pipelines)) for feed in feeds(design.wiring)]
    return {
        "name": design.name,
        "wiring": design.wiring,
        "feeds": list(map(braced, shims)),
        "cores": [f"{{{', '.join(map(str, (*place, address)))}}}" for place, address in places],
    }
