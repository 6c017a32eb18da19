"""The folder that `compile -o` writes: the generated files, what they build on, a manifest and a Makefile."""

import json
import os
import shutil
import tempfile
from collections.abc import Collection, Sequence
from dataclasses import asdict
from pathlib import Path

from fortlift.diagnostics import FortliftError
from fortlift.driver.cache import files_under
from fortlift.driver.command_line import NO_FLAGS, Command, words_of
from fortlift.driver.libraries import Support
from fortlift.driver.makefile import SUPPORT, makefile
from fortlift.driver.options import Options
from fortlift.driver.units import Generated, Unit
from fortlift.headers import write_chip_headers

MANIFEST = "fortlift.json"


def write_folder(
    destination: Path,
    generated: Sequence[Generated],
    options: Options,
    command: Command = NO_FLAGS,
    targets: Collection[str] = (),
) -> None:
    """`targets` are those of the device code, which an object on the command line may have chosen for itself."""
    targets = targets or [options.target]
    units = [each.unit for each in generated]
    manifest = {"format": 1, "command": words_of(command.items), "units": [asdict(unit) for unit in units]}
    with tempfile.TemporaryDirectory(prefix="fortlift-") as scratch:
        draft = Path(scratch, "draft")
        draft.mkdir()
        for each in generated:
            each.write(draft)
        _copy_support(draft / SUPPORT, targets)
        write_chip_headers(options.chip, Support(draft / SUPPORT).chip_headers)
        (draft / MANIFEST).write_text(json.dumps(manifest, indent=2) + "\n")
        (draft / "Makefile").write_bytes(os.fsencode(makefile(units, command, options, targets)))
        _publish(draft, destination)


def _copy_support(destination: Path, targets: Collection[str]) -> None:
    own = Support()
    back_ends = {"aie": [own.aie_runtime, own.kernel_library], "coral": [own.coral_runtime.parent]}
    for folder in (own.host_runtime, *(folder for target in targets for folder in back_ends[target])):
        for file in files_under(folder):
            if file.suffix != ".py":
                copy = destination / file.relative_to(own.root)
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, copy)


def _publish(draft: Path, destination: Path) -> None:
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
