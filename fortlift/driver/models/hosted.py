"""A model whose graphs are each a device loop, which a small C++ program calls in turn.

That is every model on the AIE array, and on Coral those that do not fit one program.
"""

import os
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

import jinja2

from fortlift.diagnostics import FortliftError, KeepOnCpu
from fortlift.driver import keys
from fortlift.driver.cache import cached, digest
from fortlift.driver.command_line import NO_FLAGS
from fortlift.driver.libraries import Support
from fortlift.driver.offload.base import Offloading
from fortlift.driver.options import Options
from fortlift.driver.pipeline import Unit, offloader_for, plain_stem, write_files
from fortlift.driver.program import Workshop
from fortlift.hostcode.names import comment
from fortlift.tensor.addressing import all_reads
from fortlift.tensor.graph import Program
from fortlift.tensor.model import Model, numpy_shape, numpy_type
from fortlift.tensor.passes.pipeline import optimize

BYTES_IN_A_LINE = 28


@dataclass(frozen=True)
class GeneratedModel:
    unit: Unit
    files: Mapping[str, bytes]
    offloader: Offloading[Any]
    options: Options


def generate(model: Model, options: Options) -> GeneratedModel:
    if options.target == "aie":  # Lanes run along parallel axes, so a sum to one value would have one lane to itself.
        model = optimize(model, ["parallel-reductions"])
    program = model.program
    name = "model_" + plain_stem(program.position.file).lower()
    offloader = offloader_for(name, options)
    for graph in program.graphs:
        used = [read.access.array for read in all_reads(graph)] + [store.access.array for store in graph.stores]
        position = graph.stores[-1].position
        try:
            offloader.add(Program(position, tuple(dict.fromkeys(used)), (), (graph,)))
        except KeepOnCpu as reason:
            raise FortliftError(f"this cannot run on the device: {reason}", position) from None
    made = offloader.generate()

    main, weights = f"{name}_main.cc", f"{name}_constants.cc"
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("fortlift.driver"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters |= {"shape": numpy_shape, "dtype": numpy_type, "literal": _literal}
    files = {}
    source = comment(Path(program.position.file).name)
    files[main] = templates.get_template("model_main.cc.jinja").render(
        source=source, model=model, loops=offloader.programs, target=options.target
    )
    files[weights] = f"// The constants of {source}, written by fortlift.\n" + "".join(
        f"\nextern const char {array.name}_data[] =\n{_lines(values.tobytes())};\n"
        for array, values in model.constants.items()
    )
    unit = Unit(name, "", False, True, (main, weights, *made.host), made.kernels, made.designs, made.embedded)
    encoded = {file: os.fsencode(text) for file, text in files.items()}
    return GeneratedModel(unit, {**made.files, **encoded}, offloader, options)


def _literal(place: object) -> str:
    """A C string in the encoding that the runtime's report undoes."""
    return f'"{quote(os.fsencode(str(place)), safe="/:")}$"'


def _lines(data: bytes) -> str:
    chunks = (data[start : start + BYTES_IN_A_LINE] for start in range(0, len(data), BYTES_IN_A_LINE))
    return "\n".join('    "\\x' + chunk.hex(" ").replace(" ", "\\x") + '"' for chunk in chunks)


def executable(generated: GeneratedModel) -> Path:
    vendor, target = generated.options.vendor, generated.options.target

    def fill(entry: Path) -> None:
        with tempfile.TemporaryDirectory(prefix="fortlift-") as scratch:
            workshop = Workshop(NO_FLAGS, Path(scratch), Path(scratch), Support(vendor=vendor), target)
            write_files(generated.files, workshop.folder)
            workshop.link(workshop.compile(generated.unit), entry / "program")

    key = digest(generated.files, vendor, keys.of_programs(keys.fortran_plan(NO_FLAGS)))
    return cached("model", key, fill, "compiling the model's program") / "program"
