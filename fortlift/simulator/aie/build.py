"""Builds the simulator's stand-ins for the vendor's tool chain. Each function writes one relocatable object.

A program links `build_machine`'s object, `build_library`'s, any number from `build_designs`, and its host code, which
is compiled with `INCLUDE_DIRECTORY` on the include path. Caching is the caller's business.
"""

import re
import shutil
import tempfile
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from fortlift.devices import PHOENIX, AieDevice
from fortlift.diagnostics import FortliftError
from fortlift.headers import write_chip_headers
from fortlift.simulator.aie import counting
from fortlift.simulator.aie.configuration import build_configuration
from fortlift.simulator.aie.design import KernelSignature
from fortlift.simulator.aie.glue import c_parameters, glue_code
from fortlift.simulator.aie.hints import keep_hints
from fortlift.simulator.aie.image import build_image
from fortlift.simulator.aie.reader import read_design
from fortlift.simulator.processes import output_of

_HERE = Path(__file__).parent
INCLUDE_DIRECTORY = _HERE / "include"

_COMMON_FLAGS = ("-O2", "-fPIC", "-Wno-psabi")
_KERNEL_FLAGS = (
    "-std=c++20",
    "-ffp-contract=off",
    "-fno-strict-aliasing",
    "-fno-exceptions",
    "-fno-rtti",
    "-fno-stack-protector",
    "-fno-semantic-interposition",
    "-fvisibility-inlines-hidden",
    "-fno-builtin",
    "-U_FORTIFY_SOURCE",
)
_SANITIZERS = ("-fsanitize=address,undefined", "-fno-sanitize-recover=undefined", "-g1")

# All that a kernel may leave undefined: the machine's hooks, block moves, and the compiler's own support routines.
_PROVIDED = re.compile(
    r"fortlift_core_|_ZN7aie_sim|mem(cpy|move|set|cmp)$|_GLOBAL_OFFSET_TABLE_|__ubsan_|__\w+[dt]i\d$"
)
_WRITABLE = re.compile(r"\.t?bss|\.t?data(?!\.rel\.ro)")

_run = partial(output_of, purpose="building for the simulator")


@dataclass(frozen=True)
class Toolchain:
    cxx: str = "g++"
    sanitize: bool = False  # ASan and UBSan; the program must then be linked with `link_flags` too
    chip: AieDevice = PHOENIX

    @property
    def link_flags(self) -> tuple[str, ...]:
        return ("-lstdc++", "-lm", "-pthread", *(_SANITIZERS if self.sanitize else ()))


_DEFAULT = Toolchain()


def build_machine(output: Path, toolchain: Toolchain = _DEFAULT) -> None:
    """The machine, and the XRT API in front of it. It is the same for every program of one chip."""
    # One translation unit reads the standard headers once, and lets the scheduler inline across files.
    source = "".join(f"#include <{path.name}>\n" for path in sorted((_HERE / "machine").glob("*.cc")))
    flags = ["-std=c++17", *_COMMON_FLAGS, *(("-O0", *_SANITIZERS) if toolchain.sanitize else ())]
    includes = [f"-I{INCLUDE_DIRECTORY}", f"-I{_HERE / 'machine'}"]

    def build(scratch: Path, to: Path) -> None:
        write_chip_headers(toolchain.chip, scratch)  # never a folder's copy, which its user may edit
        _run([toolchain.cxx, *flags, *includes, f"-I{scratch}", "-xc++", "-c", "-", "-o", to], source)

    _write(output, build)


def build_library(
    sources: Sequence[Path], output: Path, include_dirs: Sequence[Path] = (), toolchain: Toolchain = _DEFAULT
) -> None:
    """Functions that kernels call. They are checked and counted like any kernel."""

    def build(scratch: Path, to: Path) -> None:
        _merge(_compile_kernels(sources, include_dirs, scratch, toolchain), to, toolchain)
        _check_symbols(to, None, sources)

    _write(output, build)


def build_designs(
    designs: Mapping[str, Path],
    kernels: Sequence[Path],
    output: Path,
    include_dirs: Sequence[Path] = (),
    library: Path | None = None,
    toolchain: Toolchain = _DEFAULT,
    configured: Collection[str] = (),
) -> None:
    """The kernels and, for each design named N, `N_xclbin` and `N_xclbin_size`; if `configured`, `N_configuration`.

    `library` is an object from `build_library`. It is not copied in, but kernels may call what it defines.
    """
    images: dict[str, bytes] = {}
    configurations: dict[str, bytes] = {}
    called: dict[str, KernelSignature] = {}
    for name, path in designs.items():
        if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
            raise FortliftError(f"a design's name must be a C identifier, and {name!r} is not")
        design = read_design(path)
        images[name] = build_image(design)
        if name in configured:
            configurations[name] = build_configuration(design)
        for kernel in design.kernels.values():
            if c_parameters(called.setdefault(kernel.name, kernel)) != c_parameters(kernel):
                raise FortliftError(f"another design gives @{kernel.name} other arguments", kernel.position)

    def build(scratch: Path, to: Path) -> None:
        objects = _compile_kernels(kernels, include_dirs, scratch, toolchain)
        glue = scratch / "glue.o"
        files = {name: scratch / f"{name}.cfg" for name in configurations}
        for name, file in files.items():
            file.write_bytes(configurations[name])
        _run([toolchain.cxx, "-std=c++17", "-fPIC", "-xc++", "-c", "-", "-o", glue], glue_code(images, files, called))
        _merge([*objects, glue], to, toolchain)
        _check_symbols(to, library, kernels or list(designs.values()))

    _write(output, build)


def _compile_kernels(
    sources: Sequence[Path], include_dirs: Sequence[Path], scratch: Path, toolchain: Toolchain
) -> list[Path]:
    flags = [*_COMMON_FLAGS, *_KERNEL_FLAGS, *counting.compiler_flags()]
    if toolchain.sanitize:  # The machine's own checks stand in for ASan here.
        flags += ["-fsanitize=undefined", "-fno-sanitize-recover=undefined"]
    flags += [f"-I{directory}" for directory in (INCLUDE_DIRECTORY, *include_dirs)]
    objects = [scratch / f"kernels{number}.o" for number in range(len(sources))]
    for source, target in zip(sources, objects, strict=True):
        text = keep_hints(_run([toolchain.cxx, *flags, "-E", "-xc++", source.absolute()]))
        assembly = _run([toolchain.cxx, *flags, "-S", "-xc++-cpp-output", "-", "-o", "-"], text)
        _run([toolchain.cxx, "-xassembler", "-c", "-", "-o", target], counting.instrument(assembly))
    return objects


def _merge(objects: Sequence[Path], output: Path, toolchain: Toolchain) -> None:
    _run([toolchain.cxx, "-r", "-nostdlib", "-fno-use-linker-plugin", *objects, "-o", output])


def _sections(path: Path) -> dict[str, str]:
    """Where each symbol of an object is."""
    rows = (line.split("|") for line in _run(["nm", "-f", "sysv", path.absolute()]).splitlines())
    return {row[0].strip(): row[-1].strip() for row in rows if len(row) > 1}


def _check_symbols(path: Path, library: Path | None, sources: Sequence[Path]) -> None:
    sections = _sections(path)
    provided = {name for name, section in _sections(library).items() if section != "*UND*"} if library else set()
    undefined = {name for name, section in sections.items() if section == "*UND*" and not _PROVIDED.match(name)}
    where = ", ".join(map(str, sources))
    if missing := ", ".join(sorted(undefined - provided)):
        raise FortliftError(f"{where}: no kernel source defines {missing}; a core has no libm and no C library")
    if variables := ", ".join(name for name, section in sections.items() if _WRITABLE.match(section)):
        raise FortliftError(
            f"{where}: the simulator's cores would share the static variable {variables}; "
            "make it const, or keep it in an aie.buffer"
        )


def _write(output: Path, build: Callable[[Path, Path], object]) -> None:
    """Builds in a scratch directory, so that a failure leaves no half-written output."""
    with tempfile.TemporaryDirectory(prefix="fortlift-") as scratch:
        built = Path(scratch, "output.o")
        build(Path(scratch), built)
        shutil.move(built, output)
