"""What every program links: the runtimes, the kernels' maths library and the simulator, each compiled once."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from fortlift.devices import PHOENIX, AieDevice
from fortlift.driver import keys
from fortlift.driver.cache import PACKAGE, cached, contents, digest, files_under
from fortlift.driver.command_line import Command, words_of
from fortlift.driver.options import UsageError
from fortlift.driver.tools import ARCHIVER, CXX, LINKER, call, side_by_side
from fortlift.headers import chip_headers, write_chip_headers

if TYPE_CHECKING:
    from fortlift.driver.hardware.vendor import Vendor
    from fortlift.simulator.aie.build import Toolchain

_SIMULATOR = PACKAGE / "simulator" / "aie"
_CORAL_SIMULATOR = PACKAGE / "simulator" / "coral"
_TIMELINE = PACKAGE / "simulator" / "timeline.h"  # which both simulators include
_WRAPPER = re.compile(r"(?:\b__wrap_|^FORTLIFT_\w*CLOCK\()(\w+)", re.MULTILINE)
# libgomp.a has the device routines too, and the first definition counts. libgfortran.a calls these functions of a
# program with threads, but refers to them only weakly.
_WEAK = ("mutex_destroy", "cond_init", "cond_wait", "cond_broadcast", "cond_destroy")
STATIC = ("-Wl,--allow-multiple-definition", *(f"-Wl,--undefined=pthread_{name}" for name in _WEAK))
_SANITIZERS = ("-fsanitize=address,undefined", "-fno-sanitize-recover=undefined", "-g1")


@dataclass(frozen=True)
class Support:
    """The C++ that generated files build on: fortlift's own, or the copy that `compile -o` wrote."""

    root: Path = PACKAGE
    sanitize: bool = False
    vendor: Vendor | None = None  # with AMD's tools, AIE designs are built for the NPU rather than the simulator
    chip: AieDevice = PHOENIX

    @staticmethod
    def for_command(command: Command, root: Path = PACKAGE, vendor: Vendor | None = None) -> Support:
        asked = [flag.name.partition("=")[2] for flag in command.flags if flag.name.startswith("-fsanitize=")]
        return Support(root, "address" in ",".join(asked).split(","), vendor)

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
    def chip_headers(self) -> Path:
        """They are generated, so fortlift's own lie in the cache."""
        if self.root != PACKAGE:
            return self.root / "chip" / "include"
        return cached("chip", digest(chip_headers(self.chip)), partial(write_chip_headers, self.chip))

    @property
    def kernel_includes(self) -> list[Path]:
        return [self.kernel_library, self.chip_headers]

    @property
    def cxx_flags(self) -> list[str]:
        """The flags for C++ that runs on the host."""
        flags = ["-std=c++17", "-fPIC", *(_SANITIZERS if self.sanitize else ())]
        flags += [f"-I{self.host_runtime}", f"-I{self.aie_runtime}", f"-I{self.chip_headers}"]
        if self.vendor:
            return [*flags, f"-I{self.vendor.xrt.include}"]
        others = (_SIMULATOR / "include", self.coral_runtime, _CORAL_SIMULATOR / "include")
        return [*flags, "-DFORTLIFT_SIMULATOR", *(f"-I{folder}" for folder in others)]

    @property
    def wraps(self) -> list[str]:
        """The link's flags for the functions that the host runtime stands in front of. An older one has fewer."""
        names = {
            name for file in _cxx_sources(self.host_runtime) for name in _WRAPPER.findall(file.read_text("latin-1"))
        }
        return ["-Wl," + ",".join(f"--wrap={name}" for name in sorted(names))] if names else []

    @property
    def toolchain(self) -> Toolchain:
        from fortlift.simulator.aie.build import Toolchain

        return Toolchain(CXX.find()[0], self.sanitize, self.chip)


def link_words(support: Support, command: Command, targets: Collection[str] = ("aie",)) -> list[str]:
    """The end of a link line. These are archives, so each is left out if it is not used or a shared library has it."""
    plain = replace(support, vendor=None)
    jobs: list[Callable[[], Path]] = [partial(host_library, plain)]
    xrt = []
    if "aie" in targets and support.vendor:
        from fortlift.driver.hardware.commands import link_xrt

        if command.has("-static", "-static-pie"):
            raise UsageError("XRT loads its driver at run time, so it cannot be linked with -static; use --runtime sim")
        jobs += _aie_runtimes(support)
        xrt = link_xrt(support.vendor.xrt)
    elif "aie" in targets:
        jobs += [*_aie_runtimes(plain), partial(maths_library, plain), partial(simulator_library, plain)]
    if "coral" in targets:
        jobs += [partial(build, plain) for build in (_coral_runtime, _coral_simulator)]
    archives = side_by_side(jobs[::-1])  # the slowest first
    # Even a program without directives gets the host runtime, for its device routines and its report.
    wanted = [] if command.has("-shared") else ["-Wl,--undefined=fortlift_default_device"]
    wanted += support.wraps
    if any("Bsymbolic" in word for word in words_of(command.flags)):  # or each library would keep a table of its own
        wanted += [f"-Wl,--export-dynamic-symbol={names}" for names in ("*fortlift*", "__wrap_*", "omp_*", "acc_*")]
    if command.has("-static", "-static-pie"):
        wanted += STATIC
    return [*wanted, *map(str, reversed(archives)), *xrt, "-lstdc++", *(_SANITIZERS if support.sanitize else ())]


def maths_library(support: Support) -> Path:
    sources = _cxx_sources(support.kernel_library)

    def build(folder: Path) -> None:
        from fortlift.simulator.aie.build import build_library

        build_library(sources, folder / "maths.o", support.kernel_includes, support.toolchain)

    return _archive("maths", support, [*sources, *_headers(*support.kernel_includes), *files_under(_SIMULATOR)], build)


def simulator_library(support: Support) -> Path:
    def build(folder: Path) -> None:
        from fortlift.simulator.aie.build import build_machine

        build_machine(folder / "machine.o", support.toolchain)

    return _archive("simulator", support, [*files_under(_SIMULATOR), _TIMELINE], build)


def host_library(support: Support) -> Path:
    return _runtime("host", support, _cxx_sources(support.host_runtime))


def _aie_runtimes(support: Support) -> list[Callable[[], Path]]:
    """The part for chains takes the longest, so it is compiled beside the rest. A folder of format 1 may have none."""
    chains = _cxx_sources(support.aie_runtime / "chain")
    parts = {"aie": [each for each in _cxx_sources(support.aie_runtime) if each not in chains], "chain": chains}
    includes = support.aie_runtime, _SIMULATOR / "include"
    return [partial(_runtime, name, support, sources, *includes) for name, sources in parts.items() if sources]


def _coral_runtime(support: Support) -> Path:
    sources = _cxx_sources(support.coral_runtime)
    return _runtime("coral", support, sources, support.coral_runtime, _CORAL_SIMULATOR / "include")


def _coral_simulator(support: Support) -> Path:
    def build(folder: Path) -> None:
        from fortlift.driver.coral_simulator import machine_object

        shutil.copyfile(machine_object(), folder / "machine.o")

    return _archive("coral_simulator", support, [*files_under(_CORAL_SIMULATOR), _TIMELINE], build)


def _cxx_sources(folder: Path) -> list[Path]:
    return [file for file in files_under(folder) if file.suffix in (".cc", ".cpp")]


def _headers(*folders: Path) -> list[Path]:
    return [file for folder in folders for file in files_under(folder) if file.suffix in (".h", ".hpp")]


def _runtime(name: str, support: Support, sources: Sequence[Path], *includes: Path) -> Path:
    def build(folder: Path) -> None:
        flags = [*support.cxx_flags, "-O0" if support.sanitize else "-O2", "-c"]
        # One translation unit reads the standard headers once, which halves the time.
        together = [word for source in sources for word in ("-include", str(source))]
        call(CXX, [*flags, *together, "-xc++", os.devnull, "-o", "all.o"], folder)

    return _archive(name, support, [*sources, *_headers(support.host_runtime, support.chip_headers, *includes)], build)


def _archive(name: str, support: Support, reads: Sequence[Path], build: Callable[[Path], None]) -> Path:
    """A static library of what `build` makes from the files that it `reads`, in one piece that links whole."""
    archive = f"libfortlift_{name}.a"

    def fill(folder: Path) -> None:
        build(folder)
        objects, whole = sorted(folder.glob("*.o")), folder / f"fortlift_{name}.o"
        call(LINKER, ["-r", *objects, "-o", whole])
        call(ARCHIVER, ["rcs", folder / archive, whole])
        for file in (*objects, whole):
            file.unlink()

    inputs = [Path(__file__), *reads]
    doing = f"compiling the {name.replace('_', ' ')} library, once for this machine"
    variant = (support.chip, support.sanitize, support.vendor and support.vendor.xrt)
    return cached(name, lambda: digest(contents(inputs), keys.of_libraries(), variant), fill, doing) / archive
