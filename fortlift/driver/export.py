"""`fortlift compile`: prints one level of the compiler, or writes every generated file with a Makefile."""

import json
import os
import shlex
import shutil
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from fortlift.diagnostics import FortliftError
from fortlift.driver.cache import files_under
from fortlift.driver.command import Command, relocated, words_of
from fortlift.driver.libraries import Support
from fortlift.driver.objects import fortran_flags
from fortlift.driver.options import UsageError, choice, take
from fortlift.driver.pipeline import Translation, Unit
from fortlift.driver.program import Workshop, translate_program
from fortlift.driver.request import names_a_model, read_request
from fortlift.driver.tools import FORTRAN

OWN_OPTIONS = (choice("--emit", ["host", "tensor", "plan", "hlaie"], "print this level"),)

MANIFEST = "fortlift.json"
SUPPORT = "support"


def main(words: Sequence[str]) -> int:
    own, others = take(OWN_OPTIONS, words)
    if names_a_model(others):
        from fortlift.driver import model_command

        return model_command.compile(others, own.get("emit"))
    request = read_request(others, takes_output=True)
    command = request.command
    if not own and not command.output:
        raise UsageError("compile needs -o DIR or --emit LEVEL")
    with tempfile.TemporaryDirectory(prefix="fortlift-") as scratch:
        draft = Path(scratch, "draft")
        draft.mkdir()
        workshop = Workshop(relocated(command), draft, Path(scratch), Support())
        translations, _ = translate_program(request.texts, command, request.options, workshop, workshop.check_syntax)
        level = level_text(own["emit"], translations) if own else ""
        if command.output:
            complete(
                draft, [translation.unit for translation in translations], workshop.command, request.options.target
            )
            publish(draft, Path(command.output))
    sys.stdout.buffer.write(os.fsencode(level))
    return 0


def level_text(level: Any, translations: Sequence[Translation]) -> str:
    from fortlift.driver.offloading import show

    if level == "host":
        parts = [translation.account for translation in translations]
    else:
        parts = [show(level, [translation.offloader for translation in translations if translation.offloader])]
    return "".join(part.rstrip("\n") + "\n" for part in parts if part)


def complete(draft: Path, units: Sequence[Unit], command: Command, target: str) -> None:
    own = Support()
    back_end = [own.coral_runtime.parent] if target == "coral" else [own.aie_runtime, own.kernel_library]
    for folder in (own.host_runtime, *back_end):
        for file in files_under(folder):
            if file.suffix != ".py":
                copy = draft / SUPPORT / file.relative_to(own.root)
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, copy)
    manifest = {"format": 1, "command": words_of(command.items), "units": [asdict(unit) for unit in units]}
    (draft / MANIFEST).write_text(json.dumps(manifest, indent=2) + "\n")
    (draft / "Makefile").write_bytes(os.fsencode(_makefile(units, command, target)))


def _makefile(units: Sequence[Unit], command: Command, target: str) -> str:
    from jinja2 import Environment, StrictUndefined

    environment = Environment(undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True)
    environment.filters["shell"] = _for_make
    environment.filters["stem"] = lambda name: Path(name).stem
    template = Path(__file__).with_name("Makefile.coral.jinja" if target == "coral" else "Makefile.jinja")
    return environment.from_string(template.read_text()).render(
        hosted=any(unit.fortran or unit.host for unit in units),
        units=[(unit, fortran_flags(unit, command)) for unit in units],
        link=words_of(command.items),
        compiler=FORTRAN.find() if os.environ.get("FORTLIFT_FC") else [FORTRAN.default],
        python=[sys.executable],
    )


def _for_make(words: Sequence[str]) -> str:
    """Words as they must stand in a recipe, to reach the program unchanged through make and the shell."""
    if any("\n" in word for word in words):
        raise FortliftError("a Makefile cannot hold a path or flag with a line break")
    return shlex.join(words).replace("$", "$$").replace("#", "$(HASH)")


def publish(draft: Path, destination: Path) -> None:
    """A new folder appears whole. In an old one, files of other names stay, and the Makefile must be ours."""
    if not destination.exists():
        destination.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".fortlift-", dir=destination.parent) as beside:
            shutil.copytree(draft, Path(beside, "draft"))
            Path(beside, "draft").rename(destination)
        return
    if not destination.is_dir():
        raise FortliftError(f"{destination}: Not a directory")
    if (destination / "Makefile").exists() and not (destination / MANIFEST).exists():
        raise FortliftError(f"{destination} has a Makefile that fortlift did not write; choose another folder")
    for unit in _earlier_units(destination):
        for name in filter(None, [unit.fortran, unit.kernels, *unit.host, *unit.designs.values(), *unit.embedded]):
            (destination / Path(name).name).unlink(missing_ok=True)
    shutil.copytree(draft, destination, dirs_exist_ok=True)


def _earlier_units(folder: Path) -> list[Unit]:
    return read_manifest(folder)[1] if (folder / MANIFEST).exists() else []


def read_manifest(folder: Path) -> tuple[list[str], list[Unit]]:
    """The flags and the units of a folder that `compile -o` wrote."""
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        return manifest["command"], [Unit(**unit) for unit in manifest["units"]]
    except (ValueError, KeyError, TypeError):
        raise FortliftError(f"{folder / MANIFEST} is damaged; remove it, and run `fortlift compile` again") from None
