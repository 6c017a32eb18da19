"""On Coral, a model is one program if it fits. Otherwise, and on the AIE, a host launches its graphs in turn."""

import os
from collections.abc import Callable
from pathlib import Path

from fortlift.backend_coral import listing, standalone
from fortlift.backend_coral.standalone import NeedsHost, Standalone
from fortlift.diagnostics import Remark
from fortlift.driver.folder import write_folder
from fortlift.driver.levels import level_of_link
from fortlift.driver.models import hosted
from fortlift.driver.models.execution import CoreProgram, HostProgram
from fortlift.driver.objects import show_remarks
from fortlift.driver.offload.coral import choices_for
from fortlift.driver.options import Options, UsageError
from fortlift.driver.units import Generated, Unit, plain_stem
from fortlift.progress import step
from fortlift.tensor.mlir.module import export
from fortlift.tensor.model import Model

Tell = Callable[[list[Remark]], None]


def build_model(model: Model, options: Options, tell: Tell = show_remarks) -> CoreProgram | HostProgram:
    if whole := _as_one_program(model, options, tell):
        return core_program(whole)
    return HostProgram(hosted.executable(hosted.generate(model, options), options))


def write_model(model: Model, options: Options, folder: Path) -> None:
    """Writes the folder that `compile -o` asks for."""
    if whole := _as_one_program(model, options):
        name, files = whole.binary.name, whole.binary.files
        files[f"{name}.map"] += os.fsencode("".join(f"\n{line}" for line in listing.temporaries(whole)) + "\n")
        write_folder(folder, [Generated(Unit(name, embedded=tuple(files)), files)], options)
    else:
        made = hosted.generate(model, options)
        write_folder(folder, [made.main, *made.linked.generated], options)


def level_text(level: str, model: Model, options: Options) -> str:
    if level == "nest":
        raise UsageError("the level nest does not apply: a model has no loop nests, and begins as tensor graphs")
    if level == "tensor":
        return export([(model.name, model.program)])
    if not (whole := _as_one_program(model, options)):
        made = hosted.generate(model, options)
        main = made.main.files[made.main.unit.host[0]]
        return os.fsdecode(main) if level == "host" else level_of_link(level, made.linked)
    if level not in ("plan", "loops"):
        raise UsageError(f"the level {level} does not apply: on Coral this model is one program, with no host code")
    return "\n".join(listing.plans(whole) if level == "plan" else listing.loops(whole)).rstrip("\n") + "\n"


def build_standalone(model: Model, options: Options) -> Standalone:
    """Raises NeedsHost."""
    stem = plain_stem(model.program.position.file, 64)
    with step(f"building {model.program.position.file} for Coral"):
        return standalone.build(stem or "model", model, choices_for(options, reassociate=True))


def core_program(whole: Standalone) -> CoreProgram:
    return CoreProgram(whole.binary.elf, whole.binary.device, whole.symbols)


def _as_one_program(model: Model, options: Options, tell: Tell = show_remarks) -> Standalone | None:
    try:
        return build_standalone(model, options) if options.target == "coral" else None
    except NeedsHost as reason:
        tell([Remark(model.program.position, f"runs in several launches: {reason}")])
        return None
