"""Compiles the generated files of one source."""

import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from fortlift.diagnostics import Remark
from fortlift.driver.command_line import Command, words_of
from fortlift.driver.libraries import Support, maths_library
from fortlift.driver.pipeline import Unit
from fortlift.driver.sources import OPENMP
from fortlift.driver.tools import CXX, FORTRAN, attempt, call, require_success, side_by_side

_PREPROCESSOR_FLAGS = ("-cpp", "-nocpp", "-fpreprocessed", "-P", "-D", "-U")
_OLD_STANDARDS = ("-std=f95", "-std=f2003")


def fortran_flags(unit: Unit, command: Command) -> list[str]:
    """The user's flags, as they apply to text that has been preprocessed."""
    flags = [flag for flag in command.compiler_flags if flag.name not in _PREPROCESSOR_FLAGS]
    if unit.rewritten:  # The new text uses BLOCK, and its object is merged with others, which would undo LTO.
        flags = [flag for flag in flags if flag.name not in _OLD_STANDARDS and not flag.name.startswith("-flto")]
    # With -fpreprocessed, messages and debuggers name the file of the first line marker, whose folder may be far away.
    form = "-ffixed-form" if unit.fixed_form else "-ffree-form"
    searched = [f"-I{folder}" for folder in unit.searched]
    return [*searched, *words_of(flags), form, "-fpreprocessed", "-Wno-missing-include-dirs", *OPENMP]


def compile_unit(
    unit: Unit, folder: Path, scratch: Path, support: Support, fortran: Callable[[Path], None]
) -> list[Path]:
    """Objects in `scratch` for the unit's files in `folder`. `fortran` compiles the Fortran to the given object."""
    jobs: dict[Path, Callable[[Path], None]] = {scratch / f"{unit.name}.fortran.o": fortran} if unit.fortran else {}
    embedded = folder
    if unit.designs and support.vendor:
        from fortlift.driver.hardware.build import build_xclbins

        embedded = Path(tempfile.mkdtemp(dir=scratch))
        build_xclbins(unit, folder, embedded, support.kernel_library, support.vendor)
    elif unit.designs:
        jobs[scratch / f"{unit.name}.designs.o"] = partial(_compile_for_simulator, unit, folder, support)
    for name in unit.host:
        jobs[scratch / f"{name}.o"] = partial(_compile_host, folder / name, embedded, support)
    side_by_side([partial(job, output) for output, job in jobs.items()])
    return list(jobs)


def _compile_host(source: Path, embedded: Path, support: Support, output: Path) -> None:
    """`embedded` has the ELFs or xclbins that the source holds. The assembler looks in its working directory first."""
    # This code runs once for each launch, and leaves its loops to the runtime, so it is not worth optimising.
    call(CXX, [*support.cxx_flags, "-O0", "-c", source, "-o", output], embedded)


def _compile_for_simulator(unit: Unit, folder: Path, support: Support, output: Path) -> None:
    from fortlift.simulator.aie.build import build_designs

    designs = {name: folder / file for name, file in unit.designs.items()}
    kernels = [folder / unit.kernels] if unit.kernels else []
    build_designs(designs, kernels, output, [support.kernel_library], maths_library(support), support.toolchain)


@contextmanager
def compiler_speaks_first(syntax_check: Callable[[], Sequence[str | Path]], folder: Path | None) -> Iterator[None]:
    """If fortlift stumbles on a file that is not valid Fortran, the Fortran compiler's message is the one to show."""
    try:
        yield
    except Exception:
        require_success(FORTRAN, attempt(FORTRAN, [*syntax_check(), "-fsyntax-only"], folder))
        raise


def show_remarks(remarks: Iterable[Remark]) -> None:
    sys.stderr.write("".join(f"{remark}\n" for remark in remarks))  # in one piece, for `make -j`
