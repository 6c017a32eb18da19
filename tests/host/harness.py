"""Builds Fortran through the host rewriter, with the stand-in back end in place of a device."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

from fortlift.devices import PHOENIX
from fortlift.driver.libraries import Support
from fortlift.encoding import encode, read_text
from fortlift.frontend.fortran.options import SourceOptions
from fortlift.frontend.fortran.source import read_source
from fortlift.frontend.respelling.respell import respelled
from fortlift.headers import write_chip_headers
from fortlift.host.interface import Rewritten
from tests.host.standin import StandIn, rewritten_for
from tests.support import ROOT, Result, execute, write

RUNTIME_DIRECTORY = ROOT / "fortlift" / "host" / "runtime"
OPENMP = ["-fopenmp", "-foffload=disable"]


def compile_runtime(folder: Path) -> Path:
    """One translation unit, since the library's headers are most of the work."""
    sources = sorted(RUNTIME_DIRECTORY.rglob("*.cpp"))
    unity = write(folder, "runtime.cpp", "".join(f'#include "{source}"\n' for source in sources))
    write_chip_headers(PHOENIX, folder)
    flags = (f"-I{RUNTIME_DIRECTORY}", f"-I{folder}")
    subprocess.run(["g++", "-std=c++17", "-Wall", "-Wextra", "-Werror", *flags, "-c", unity], cwd=folder, check=True)
    return folder / "runtime.o"


@dataclass(frozen=True)
class Program:
    folder: Path
    rewritten: list[Rewritten]
    messages: str  # the Fortran compiler's

    def run(self, **env: str) -> Result:
        return execute(self.folder, "./program", env={"OMP_NUM_THREADS": "3", **env})


def build(
    folder: Path, runtime: Path, files: dict[str, str], *flags: str, refuse: bool = False, offload=(), **options
) -> Program:
    device, sources, results, inputs = StandIn(refuse=refuse), [], [], []
    for name, text in files.items():
        path = write(folder, name, text)
        source_options = SourceOptions.from_flags(name, flags)
        written = read_source(read_text(path), name, source_options, list(sources))
        sources.append(respelled(written, offload, list(sources)))
        results.append(rewritten_for(device, sources[-1], **options))
        inputs.append(write(folder, f"new_{len(sources)}{path.suffix.lower()}", encode(results[-1].text)))
    code = [device.code] * bool(device.nests)
    for number, result in enumerate(results):
        code += [result.startup.replace("before_the_program", f"start_{number}")] if result.startup else []
    if code:
        write(folder, "device.cpp", "".join(code).encode())
        execute(folder, "g++", "-std=c++17", "-w", "-c", f"-I{RUNTIME_DIRECTORY}", "device.cpp").succeeded()
        inputs.append(folder / "device.o")
    done = execute(
        folder, "gfortran", *OPENMP, *flags, *inputs, runtime, *Support().wraps, "-lstdc++", "-o", "program"
    ).succeeded()
    return Program(folder, results, done.stderr)
