"""A model on Coral: one program if it fits, and otherwise one for each graph, with a host that launches them."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

from fortlift.backend_coral import listing, standalone
from fortlift.backend_coral.standalone import NeedsHost, Standalone
from fortlift.diagnostics import Remark
from fortlift.driver import model_hosted
from fortlift.driver.coral_offload import choices_for
from fortlift.driver.folder import write_folder
from fortlift.driver.model_execution import CoreProgram, Outcome
from fortlift.driver.objects import show_remarks
from fortlift.driver.options import Options, UsageError
from fortlift.driver.pipeline import Unit, plain_stem
from fortlift.ops import Values
from fortlift.progress import step
from fortlift.tensor.model import Model


def build(model: Model, options: Options) -> Standalone:
    """Raises NeedsHost."""
    stem = plain_stem(model.program.position.file, 64)
    with step(f"building {model.program.position.file} for Coral"):
        return standalone.build(stem or "model", model, choices_for(options, reassociate=True))


def execute(program: Standalone, model: Model, inputs: Sequence[Values]) -> Outcome:
    return core_program(program).execute(model, inputs)


def core_program(program: Standalone) -> CoreProgram:
    return CoreProgram(program.binary.elf, program.binary.device, program.symbols)


def run_model(model: Model, inputs: Sequence[Values], options: Options) -> list[Values]:
    if not (program := one_program(model, options)):
        return model_hosted.run_model(model, inputs, options)
    return core_program(program).run(model, inputs)


def compile_model(model: Model, options: Options, directory: Path) -> None:
    if not (program := one_program(model, options)):
        return model_hosted.compile_model(model, options, directory)
    files = program.binary.files
    files[f"{program.binary.name}.map"] += os.fsencode(
        "".join(f"\n{line}" for line in listing.temporaries(program)) + "\n"
    )
    write_folder(directory, files, [Unit(program.binary.name, "", False, embedded=tuple(files))], options)


def show_level(level: str, model: Model, options: Options) -> str:
    if not (program := one_program(model, options)):
        return model_hosted.show_level(level, model, options)
    if level != "plan":
        raise UsageError(f"--emit {level} does not apply: on Coral this model is one program, with no host code")
    return "\n".join(listing.plans(program)).rstrip("\n") + "\n"


def one_program(
    model: Model, options: Options, show: Callable[[list[Remark]], None] = show_remarks
) -> Standalone | None:
    try:
        return build(model, options)
    except NeedsHost as reason:
        show([Remark(model.program.position, f"runs in several launches: {reason}")])
        return None
