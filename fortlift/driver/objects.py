"""Compiles generated files."""

import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from fortlift.diagnostics import Remark
from fortlift.driver import keys
from fortlift.driver.cache import cached, digest
from fortlift.driver.command_line import Command, words_of
from fortlift.driver.conformance import UNUSED, is_strict, judge, without_limits
from fortlift.driver.libraries import Support, maths_library
from fortlift.driver.options import Options
from fortlift.driver.sources import OPENMP, uses_device
from fortlift.driver.tools import CXX, call, side_by_side
from fortlift.driver.units import (
    CPU_FILE_ENDING,
    CPU_KERNEL_FLAGS,
    Generated,
    Translation,
    Unit,
    as_written,
    unique_name,
)
from fortlift.frontend.fortran.source import Source
from fortlift.frontend.respelling.hint import hints

_PREPROCESSOR_FLAGS = ("-cpp", "-nocpp", "-fpreprocessed", "-P", "-D", "-U")


def fortran_flags(unit: Unit, command: Command) -> list[str]:
    """The user's flags, as they apply to text that has been preprocessed."""
    flags = [flag for flag in command.compiler_flags if flag.name not in _PREPROCESSOR_FLAGS]
    ours = without_limits(command) if unit.rewritten else []
    # With -fpreprocessed, messages and debuggers name the file of the first line marker, whose folder may be far away.
    form = "-ffixed-form" if unit.fixed_form else "-ffree-form"
    searched = [f"-I{folder}" for folder in unit.searched]
    return [*searched, *OPENMP, *words_of(flags), form, "-fpreprocessed", "-Wno-missing-include-dirs", *ours]


def compile_unit(
    unit: Unit, folder: Path, scratch: Path, support: Support, fortran: Callable[[Path], None] | None = None
) -> list[Path]:
    """Objects in `scratch` for the unit's files in `folder`. `fortran` compiles the Fortran to the given object."""
    jobs = {scratch / f"{unit.name}.fortran.o": fortran} if fortran and unit.fortran else {}
    if unit.designs:
        jobs[scratch / f"{unit.name}.designs.o"] = partial(_compile_for_simulator, unit, folder, support)
    for name in unit.host:
        jobs[scratch / f"{name}.o"] = partial(_compile_host, folder / name, support)
    side_by_side([partial(job, output) for output, job in jobs.items()])
    return list(jobs)


def compile_device_code(generated: Sequence[Generated], scratch: Path, support: Support) -> list[Path]:
    """Each unit is cached by its content, so a relink compiles only the kernels and host code that have changed."""
    for each in generated:
        each.write(scratch)
    xclbins = []
    if support.vendor:  # its kernels reach the program inside the xclbins, which the host code embeds
        entries = [_compiled(each, scratch, support) for each in generated if each.unit.designs]
        xclbins = [file for entry in entries for file in sorted([*entry.glob("*.xclbin"), *entry.glob("*.cfg")])]
        generated = [each for each in generated if not each.unit.designs]
    for file in xclbins:
        shutil.copy(file, scratch)
    entries = side_by_side([partial(_compiled, each, scratch, support, xclbins) for each in generated])
    return [file for entry in entries for file in sorted(entry.glob("*.o"))]


def _compiled(generated: Generated, folder: Path, support: Support, xclbins: Sequence[Path] = ()) -> Path:
    unit = generated.unit
    support = replace(support, vendor=None) if generated.target == "coral" else support

    def fill(entry: Path) -> None:
        if unit.designs and support.vendor:
            from fortlift.driver.hardware.build import build_xclbins

            build_xclbins(unit, folder, entry, support)
        else:
            compile_unit(unit, folder, entry, support)

    key = digest(generated, xclbins, support, keys.of_installation(), keys.of_libraries())
    return cached("device", key, fill, f"compiling {unit.kernels or unit.host[0]}")


def _compile_host(source: Path, support: Support, output: Path) -> None:
    """The ELFs or xclbins that the source holds lie beside it. The assembler looks in its working directory first."""
    # The rest runs once for each launch, and leaves its loops to the runtime, so it is not worth optimising.
    flags = CPU_KERNEL_FLAGS if source.name.endswith(CPU_FILE_ENDING) else ["-O0"]
    call(CXX, [*support.cxx_flags, *flags, "-c", source, "-o", output], source.parent)


def _compile_for_simulator(unit: Unit, folder: Path, support: Support, output: Path) -> None:
    from fortlift.simulator.aie.build import build_designs

    designs = {name: folder / file for name, file in unit.designs.items()}
    kernels = [folder / unit.kernels] if unit.kernels else []
    library = maths_library(support)
    build_designs(designs, kernels, output, support.kernel_includes, library, support.toolchain, unit.configured)


def judge_and_translate(
    source: Source, options: Options, command: Command, scratch: Path, folder: Path | None = None
) -> Translation:
    """If fortlift stumbles on a file that is not valid Fortran, the Fortran compiler's message is the one to show."""
    if not uses_device(source):
        written = as_written(source, unique_name(source, options))
        return Translation(source, written, remarks=tuple(hints(source, options.offload)))
    from fortlift.driver.pipeline import translate  # with isl and NumPy, which most files never need

    if is_judged := is_strict(command):
        _judge_as_written(source, command, scratch, folder)
    try:
        return translate(source, options)
    except Exception:
        if not is_judged:
            _judge_as_written(source, command, scratch, folder)
        raise


def _judge_as_written(source: Source, command: Command, scratch: Path, folder: Path | None) -> None:
    drafts = Path(tempfile.mkdtemp(dir=scratch))
    written, bare = as_written(source, "written"), as_written(source, "bare", directives=False)
    written.write(drafts)
    bare.write(drafts)
    flags = fortran_flags(written.unit, command)
    if source.is_respelled:  # the only mention of a variable may have been in a clause that has no effect
        flags += UNUSED
    judge(flags, drafts / written.unit.fortran, drafts / bare.unit.fortran, command, folder)


def show_remarks(remarks: Iterable[Remark]) -> None:
    sys.stderr.write("".join(f"{remark}\n" for remark in remarks))  # in one piece, for `make -j`
