"""A model whose graphs are each a device loop, which a small C++ program calls in turn.

That is every model on the AIE array, and on Coral those that do not fit one program.
"""

import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

from fortlift.diagnostics import FortliftError, KeepOnCpu
from fortlift.driver import keys
from fortlift.driver.cache import cached, digest
from fortlift.driver.command_line import NO_FLAGS
from fortlift.driver.offload.loop import LoopGraphs, PlannedLoop
from fortlift.driver.offload.planning import label_for, plan
from fortlift.driver.options import Options
from fortlift.driver.pipeline import Linked, link
from fortlift.driver.program import workshop_for
from fortlift.driver.rendering import template
from fortlift.driver.units import Generated, Unit, plain_stem
from fortlift.hostcode.names import comment
from fortlift.tensor.addressing import all_reads
from fortlift.tensor.graph import Program
from fortlift.tensor.model import Model, numpy_shape, numpy_type
from fortlift.tensor.passes.pipeline import optimize

BYTES_IN_A_LINE = 28


@dataclass(frozen=True)
class GeneratedModel:
    main: Generated
    linked: Linked


def generate(model: Model, options: Options) -> GeneratedModel:
    if options.target == "aie":  # Lanes run along parallel axes, so a sum to one value would have one lane to itself.
        model = optimize(model, ["parallel-reductions"])
    program = model.program
    name = "model_" + plain_stem(program.position.file).lower()
    linked = link(list(_planned(program, name, options)))

    main, weights = f"{name}_main.cc", f"{name}_constants.cc"
    text = template(
        "fortlift.driver", "templates/model_main.cc.jinja", shape=numpy_shape, dtype=numpy_type, literal=_literal
    )
    files, programs = {}, {symbol: loop.program for symbol, loop in linked.loops.items()}
    source = comment(Path(program.position.file).name)
    files[main] = text.render(source=source, model=model, loops=programs, target=options.target)
    files[weights] = f"// The constants of {source}, written by fortlift.\n" + "".join(
        f"\nextern const char {array.name}_data[] =\n{_lines(values.tobytes())};\n"
        for array, values in model.constants.items()
    )
    return GeneratedModel(Generated.of_texts(Unit(name, host=(main, weights)), files), linked)


def _planned(program: Program, name: str, options: Options) -> Iterator[PlannedLoop[Any]]:
    """Each graph is a loop. A model has no CPU to keep one on."""
    on_line: Counter[int] = Counter()
    for graph in program.graphs:
        used = [read.access.array for read in all_reads(graph)] + [store.access.array for store in graph.stores]
        position = graph.stores[-1].position
        on_line[position.line] += 1
        alone = Program(position, tuple(dict.fromkeys(used)), (), (graph,))
        try:
            yield plan(LoopGraphs(name, label_for(position.line, on_line[position.line]), alone, options))
        except KeepOnCpu as reason:
            raise FortliftError(f"this cannot run on the device: {reason}", position) from None


def _literal(place: object) -> str:
    """A C string in the encoding that the runtime's report undoes, with an empty checksum of the file."""
    return f'"{quote(os.fsencode(str(place)), safe="/:")}$$"'


def _lines(data: bytes) -> str:
    chunks = (data[start : start + BYTES_IN_A_LINE] for start in range(0, len(data), BYTES_IN_A_LINE))
    return "\n".join('    "\\x' + chunk.hex(" ").replace(" ", "\\x") + '"' for chunk in chunks)


def executable(model: GeneratedModel, options: Options) -> Path:
    main, device_code = model.main, model.linked.generated

    def fill(entry: Path) -> None:
        with workshop_for(NO_FLAGS, options) as workshop:
            main.write(workshop.folder)
            workshop.link(workshop.compile(main.unit), entry / "program", device_code)

    key = digest(main, device_code, options.vendor, keys.of_programs(keys.fortran_plan(NO_FLAGS)))
    return cached("model", key, fill, "compiling the model's program") / "program"
