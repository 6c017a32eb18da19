"""Takes a unit's kernels and designs through Peano and aiecc."""

import os
import re
import shlex
import subprocess
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from subprocess import DEVNULL, PIPE, STDOUT

from fortlift.diagnostics import FortliftError
from fortlift.driver.cache import cached, contents, digest, files_under
from fortlift.driver.hardware import commands
from fortlift.driver.hardware.releases import remedy
from fortlift.driver.hardware.vendor import Vendor, search_path
from fortlift.driver.hardware.verify import verify_configuration, verify_design
from fortlift.driver.libraries import Support
from fortlift.driver.tools import environment, side_by_side
from fortlift.driver.units import Unit
from fortlift.progress import step

_SHOWN_LINES = 20
_SMALLER = "split its loops, or pass --strategy operations"
_SYMPTOMS = {
    r"region 'program'|Overflow of program memory|Failed to generate cdo because:\s*$": (
        f"a core's code is larger than its 16 KiB of program memory, which fortlift can only estimate; {_SMALLER}"
    ),
    r"region 'data'|exceeded available memory": "a core's data does not fit in its 64 KiB; pass a smaller --tile",
    r"undefined symbol: m(ul|ac|sc)_elem_16_conf": "this Peano cannot multiply float32; {remedy}",
    r"expected value token": "this Peano cannot read what MLIR-AIE writes; {remedy}",
}


def build_xclbins(unit: Unit, sources: Path, folder: Path, support: Support) -> None:
    """Leaves NAME.xclbin in `folder` for each design, and NAME.cfg for those that are configured."""
    vendor = support.vendor
    assert unit.kernels and vendor
    own, kernels = folder / f"{unit.kernels}.o", folder / f"{Path(unit.kernels).stem}.o"
    with step(f"compiling {unit.kernels} with Peano"):
        _compile(vendor, support, sources / unit.kernels, own)
        merge = commands.merge_kernels(vendor, [own, *_library_objects(support, vendor)], kernels)
        _run(vendor, merge, folder, f"Peano's linker failed on {unit.kernels}", [kernels])
    for name, file in unit.designs.items():  # aiecc keeps the processors busy by itself
        outputs = [folder / f"{name}.xclbin", folder / f"{name}.bin"]
        with step(f"compiling {file} with aiecc"):
            command = commands.compile_design(vendor, sources / file, name, name in unit.configured)
            _run(vendor, command, folder, f"aiecc of {vendor.mlir_aie.release} failed on {file}", outputs)
        verify_design(sources / file, outputs[1], kernels, vendor.mlir_aie.release)
        if name in unit.configured:
            command, configuration = commands.encode_configuration(vendor, name), folder / f"{name}.cfg"
            _run(vendor, command, folder, f"aie-translate failed on {name}.txn", [configuration])
            verify_configuration(sources / file, configuration, vendor.mlir_aie.release)


def _library_objects(support: Support, vendor: Vendor) -> list[Path]:
    files = [file for folder in support.kernel_includes for file in files_under(folder) if file.suffix in (".cc", ".h")]

    def fill(entry: Path) -> None:
        sources = [file for file in files if file.suffix == ".cc"]
        side_by_side([partial(_compile, vendor, support, file, entry / f"{file.name}.o") for file in sources])

    key = digest(contents([*files, Path(commands.__file__)]), vendor)
    return sorted(cached("peano", key, fill, "compiling the kernels' library with Peano").glob("*.o"))


def _compile(vendor: Vendor, support: Support, source: Path, output: Path) -> None:
    command = commands.compile_kernels(vendor, support, source, output)
    _run(vendor, command, output.parent, f"Peano failed on {source.name}", [output])


def _run(vendor: Vendor, command: Sequence[str], folder: Path, failure: str, outputs: Sequence[Path]) -> None:
    """These tools print much even when all is well, so they are heard only when they fail."""
    variables = environment()
    variables["PATH"] = search_path(vendor.mlir_aie, vendor.xrt, variables.get("PATH", os.defpath))
    try:
        done = subprocess.run(command, cwd=folder, env=variables, stdin=DEVNULL, stdout=PIPE, stderr=STDOUT)
    except OSError as fault:
        raise FortliftError(f"{failure}: cannot run {command[0]}: {fault.strerror}") from None
    missing = [file.name for file in outputs if not file.is_file()]
    if not done.returncode and not missing:
        return
    said = done.stdout.decode(errors="replace")
    cause = next((cause for sign, cause in _SYMPTOMS.items() if re.search(sign, said, re.MULTILINE)), "")
    cause = cause.format(remedy=remedy(vendor.mlir_aie.release, vendor.peano.build))
    lines = [
        f"{failure}: {cause or _ending(done.returncode, missing)}",
        f"  $ {shlex.join(command)}",
        *(f"  {line}" for line in _excerpt(said)),
        "`fortlift compile -o DIR` keeps the files, with a Makefile that repeats this",
    ]
    raise FortliftError("\n".join(lines))


def _ending(status: int, missing: Sequence[str]) -> str:
    if status < 0:
        return f"it was ended by signal {-status}"
    return f"it exited with status {status}" if status else f"it wrote no {missing[0]}"


def _excerpt(said: str) -> list[str]:
    """The lines from the first error on; failing one, the last lines."""
    lines = [line for line in said.splitlines() if line.strip()]
    first = next((number for number, line in enumerate(lines) if "error" in line.lower()), None)
    return lines[-_SHOWN_LINES:] if first is None else lines[first : first + _SHOWN_LINES]
