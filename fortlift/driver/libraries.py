"""What every program links: the runtimes, the kernels' maths library and the simulator, each compiled once."""

from __future__ import annotations

import os
import shutil
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from fortlift.driver import keys
from fortlift.driver.cache import PACKAGE, cached, contents, digest, files_under
from fortlift.driver.command import Command
from fortlift.driver.tools import ARCHIVER, CXX, LINKER, call, side_by_side

if TYPE_CHECKING:
    from fortlift.simulator.aie.build import Toolchain

_SIMULATOR = PACKAGE / "simulator" / "aie"
_CORAL_SIMULATOR = PACKAGE / "simulator" / "coral"
_SANITIZERS = ("-fsanitize=address,undefined", "-fno-sanitize-recover=undefined", "-g1")


@dataclass(frozen=True)
class Support:
    """The C++ that generated files build on: fortlift's own, or the copy that `compile -o` wrote."""

    root: Path = PACKAGE
    sanitize: bool = False

    @staticmethod
    def for_command(command: Command, root: Path = PACKAGE) -> Support:
        asked = [flag.name.partition("=")[2] for flag in command.flags if flag.name.startswith("-fsanitize=")]
        return Support(root, "address" in ",".join(asked).split(","))

    @property
    def host_runtime(self) -> Path:
        return self.root / "host" / "runtime"

    @property
    def aie_runtime(self) -> Path:
        return self.root / "backend_aie" / "runtime"

    @property
    def coral_runtime(self) -> Path:
        return self.root / "backend_coral" / "runtime"

    @property
    def kernel_library(self) -> Path:
        return self.root / "backend_aie" / "library"

    @property
    def cxx_flags(self) -> list[str]:
        """For C++ that runs on the host."""
        back_ends = (self.aie_runtime, _SIMULATOR / "include", self.coral_runtime, _CORAL_SIMULATOR / "include")
        includes = [f"-I{folder}" for folder in (self.host_runtime, *back_ends)]
        return ["-std=c++17", "-fPIC", "-DFORTLIFT_SIMULATOR", *includes, *(_SANITIZERS if self.sanitize else ())]

    @property
    def toolchain(self) -> Toolchain:
        from fortlift.simulator.aie.build import Toolchain

        return Toolchain(CXX.find()[0], self.sanitize)


def link_words(support: Support, command: Command, targets: Collection[str] = ("aie",)) -> list[str]:
    """The end of a link line. These are archives, so each is left out if it is not used or a shared library has it."""
    builders: list[Callable[[Support], Path]] = [_host_runtime]
    builders += [_aie_runtime, maths_library, simulator_library] * ("aie" in targets)
    builders += [_coral_runtime, _coral_simulator] * ("coral" in targets)
    archives = side_by_side([partial(build, support) for build in reversed(builders)])  # the slowest first
    # Even a program without directives gets the host runtime, for its device routines and its report.
    wanted = [] if command.has("-shared") else ["-Wl,--undefined=fortlift_default_device"]
    if command.has("-static", "-static-pie"):  # libgomp.a has those routines too, and the first definition counts
        wanted.append("-Wl,--allow-multiple-definition")
    return [*wanted, *map(str, reversed(archives)), "-lstdc++", *(_SANITIZERS if support.sanitize else ())]


def maths_library(support: Support) -> Path:
    def build(folder: Path) -> None:
        from fortlift.simulator.aie.build import build_library

        sources = _cxx_sources(support.kernel_library)
        build_library(sources, folder / "maths.o", [support.kernel_library], support.toolchain)

    return _archive("maths", support, [support.kernel_library, _SIMULATOR], build)


def simulator_library(support: Support) -> Path:
    def build(folder: Path) -> None:
        from fortlift.simulator.aie.build import build_machine

        build_machine(folder / "machine.o", support.toolchain)

    return _archive("simulator", support, [_SIMULATOR], build)


def _host_runtime(support: Support) -> Path:
    return _archive("host", support, [support.host_runtime], partial(_compile_folder, support.host_runtime, support))


def _aie_runtime(support: Support) -> Path:
    reads = [support.aie_runtime, support.host_runtime, _SIMULATOR / "include"]
    return _archive("aie", support, reads, partial(_compile_folder, support.aie_runtime, support))


def _coral_runtime(support: Support) -> Path:
    reads = [support.coral_runtime, support.host_runtime, _CORAL_SIMULATOR / "include"]
    return _archive("coral", support, reads, partial(_compile_folder, support.coral_runtime, support))


def _coral_simulator(support: Support) -> Path:
    def build(folder: Path) -> None:
        from fortlift.driver.coral_simulator import machine_object

        shutil.copyfile(machine_object(), folder / "machine.o")

    return _archive("coral_simulator", support, [_CORAL_SIMULATOR], build)


def _cxx_sources(folder: Path) -> list[Path]:
    return [file for file in files_under(folder) if file.suffix in (".cc", ".cpp")]


def _compile_folder(sources: Path, support: Support, folder: Path) -> None:
    flags = [*support.cxx_flags, "-O1" if support.sanitize else "-O2", "-c"]
    # One translation unit reads the standard headers once, which halves the time.
    together = [word for source in _cxx_sources(sources) for word in ("-include", str(source))]
    call(CXX, [*flags, *together, "-xc++", os.devnull, "-o", "all.o"], folder)


def _archive(name: str, support: Support, reads: Sequence[Path], build: Callable[[Path], None]) -> Path:
    """A static library of what `build` makes from the folders that it `reads`, in one piece that links whole."""
    archive = f"libfortlift_{name}.a"

    def fill(folder: Path) -> None:
        build(folder)
        objects, whole = sorted(folder.glob("*.o")), folder / f"fortlift_{name}.o"
        call(LINKER, ["-r", *objects, "-o", whole])
        call(ARCHIVER, ["rcs", folder / archive, whole])
        for file in (*objects, whole):
            file.unlink()

    inputs = [Path(__file__), *(file for folder in reads for file in files_under(folder))]
    doing = f"compiling the {name.replace('_', ' ')} library, once for this machine"
    return cached(name, lambda: digest(contents(inputs), keys.of_libraries(), support.sanitize), fill, doing) / archive
