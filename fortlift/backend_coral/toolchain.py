"""Builds C sources into an ELF for Coral, with the clang and lld that the ziglang package carries.

The sources define `int main(void)`, and may include the headers of `library`. Data goes by its section:

    .data     DTCM, loaded with the program     .extdata  external SRAM, loaded with the program
    .rodata   DTCM, likewise                    .extbss   external SRAM, neither loaded nor cleared
    .bss      DTCM, cleared at every start      .noinit   DTCM, neither loaded nor cleared

Caching is the caller's business.
"""

import importlib.util
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from string import Template

from fortlift.backend_coral import library
from fortlift.backend_coral.layout import DoesNotFit, ElfLayout, read_layout
from fortlift.decompose.tiles import round_up
from fortlift.devices import CORAL, CoralDevice, Memory
from fortlift.diagnostics import FortliftError
from fortlift.headers import write_coral_header
from fortlift.places import cache_folder

_TEMPLATES = Path(__file__).with_name("templates")
_STACK_ALIGNMENT = 16

# zig's run-time library, which has the double and 64-bit arithmetic, passes floats in float registers.
_FLAGS = (
    "--target=riscv32-unknown-elf",
    "-mabi=ilp32f",
    "-mrvv-vector-bits=zvl",
    "-O2",
    "-ffp-contract=off",
    "-fno-math-errno",
    "-fno-strict-aliasing",
    "-fwrapv",
    "-ffreestanding",
    "-fomit-frame-pointer",
    "-ffunction-sections",
    "-fdata-sections",
    "-mno-global-merge",
    "-nostdinc",
)
_MACHINE_FAULT = re.compile(
    r"no ?space ?left|disk ?quota|out ?of ?memory|read-?only ?file ?system|AccessDenied|cache directory", re.IGNORECASE
)


def find_zig() -> Path:
    package = importlib.util.find_spec("ziglang")
    if not package or not package.origin:
        raise FortliftError("building for Coral needs ziglang; in fortlift's checkout, run pip install '.[coral]'")
    return Path(package.origin).with_name("zig")


def compiler_flags(device: CoralDevice) -> list[str]:
    """For clang, whether it is `zig clang` or another."""
    return [*_FLAGS, f"-march={device.isa}"]


def linker_script(device: CoralDevice, stack_bytes: int) -> str:
    memories = {"itcm": device.itcm, "dtcm": device.dtcm, "external": device.external}
    return Template((_TEMPLATES / "coral.ld").read_text()).substitute(
        {f"{name}_start": f"{memory.start:#x}" for name, memory in memories.items()},
        **{f"{name}_bytes": memory.bytes for name, memory in memories.items()},
        stack_bytes=round_up(stack_bytes, _STACK_ALIGNMENT),
    )


def build_elf(
    sources: Sequence[Path],
    output: Path,
    device: CoralDevice = CORAL,
    *,
    flags: Sequence[str] = (),
    stack_bytes: int | None = None,
) -> ElfLayout:
    """Raises DoesNotFit, and writes nothing, if a memory or the stack would overflow.

    `flags` go to clang after `compiler_flags`. By default the stack is as large as the code can make it grow.
    """
    zig = find_zig()
    with tempfile.TemporaryDirectory(prefix="fortlift-") as folder:
        scratch = Path(folder)
        write_coral_header(scratch)
        includes = [f"-isystem{zig.with_name('lib') / 'include'}", f"-I{library.DIRECTORY}", f"-I{scratch}"]
        objects = [scratch / f"{number}.o" for number in range(len(sources) + 1)]
        for source, target in zip((_TEMPLATES / "start.S", *sources), objects, strict=True):
            command = [str(zig), "clang", *compiler_flags(device), "-Qunused-arguments", *includes, *flags]
            _run([*command, "-c", source.absolute(), "-o", target])
        elf, script = scratch / "program.elf", scratch / "coral.ld"

        def link(device: CoralDevice, stack_bytes: int, with_runtime: bool) -> ElfLayout:
            script.write_text(linker_script(device, stack_bytes))
            _run([zig, *linker_words(device, with_runtime), "-T", script, *objects, "-o", elf])
            return replace(read_layout(elf, device), with_runtime=with_runtime)

        # zig takes seconds to build its library the first time, so only a program that needs it waits.
        try:
            trial = link(_roomy(device), 0, with_runtime=False)
        except FortliftError:
            trial = link(_roomy(device), 0, with_runtime=True)
        stack = trial.stack_needed if stack_bytes is None else stack_bytes
        if stack is None:
            raise FortliftError("the program recurses or calls through a pointer, so its stack must be given a size")
        trial = replace(trial, sections={**trial.sections, ".stack": round_up(stack, _STACK_ALIGNMENT)})
        if trial.excess(device):
            raise DoesNotFit(trial, device)
        layout = link(device, stack, trial.with_runtime)
        shutil.move(elf, output)
    return layout


def _roomy(device: CoralDevice) -> CoralDevice:
    """With a map in which any program fits, to learn the sizes of one that does not fit the real map."""
    itcm, dtcm, external = Memory("", 0, 1 << 24), Memory("", 1 << 24, 1 << 28), Memory("", 1 << 29, 1 << 30)
    return replace(device, itcm=itcm, dtcm=dtcm, external=external)


def linker_words(device: CoralDevice, with_runtime: bool) -> list[str]:
    """The words of zig's command that come before the script and the objects."""
    if not with_runtime:
        return ["ld.lld", "--gc-sections", "--relax-gp", "-n"]
    cpu = f"generic_rv32+m+f+zicsr+zifencei+zbb+zve32{'f' if device.vector_float else 'x'}+zvl128b+relax"
    return [
        "cc",
        "-target",
        "riscv32-freestanding-none",
        f"-mcpu={cpu}",
        "-Os",
        "-g",
        "-Wl,--gc-sections",
        "-Wl,-z,max-page-size=16",
    ]


def _run(command: Sequence[str | Path]) -> None:
    """A fault of the machine is an OSError, so that it is not taken for a refusal of the program, and remembered."""
    zigs_cache = dict.fromkeys(("ZIG_GLOBAL_CACHE_DIR", "ZIG_LOCAL_CACHE_DIR"), str(cache_folder() / "zig"))
    done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace", env=os.environ | zigs_cache)
    if done.returncode < 0:
        raise OSError(f"zig was ended by signal {-done.returncode}")
    if done.returncode and _MACHINE_FAULT.search(done.stderr):
        raise OSError(f"zig {command[1]} failed while building for Coral:\n{done.stderr.rstrip()}")
    if done.returncode:
        raise FortliftError(f"zig {command[1]} failed while building for Coral:\n{done.stderr.rstrip()}")
