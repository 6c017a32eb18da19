"""A whole program's executable, built in the cache unless it is there."""

import os
import tempfile
from pathlib import Path

from fortlift.driver.cache import PACKAGE, cached, digest, files_under, stamps
from fortlift.driver.command import words_of
from fortlift.driver.request import Request
from fortlift.driver.sources import source_options
from fortlift.driver.tools import FORTRAN, TOOLS, attempt, relay
from fortlift.frontend.lines import read_lines
from fortlift.simulator.aie.processor import processor

_COMPILERS_VARIABLES = ("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH", "OMPI_FC", "MPICH_FC")


def build(request: Request) -> Path:
    """The executable. The remarks are shown whether or not it had to be built."""
    built_now = False

    def fill(entry: Path) -> None:
        nonlocal built_now
        from fortlift.driver.libraries import Support
        from fortlift.driver.program import Workshop, relocated, translate_program

        command = request.command
        with tempfile.TemporaryDirectory(prefix="fortlift-") as scratch:
            support = Support.for_command(command)
            workshop = Workshop(relocated(command), Path(scratch), Path(scratch), support, request.options.target)
            done, objects = translate_program(request.texts, command, request.options, workshop, workshop.compile)
            workshop.link(objects, entry / "program")
        remarks = "".join(f"{remark}\n" for translation in done for remark in translation.remarks)
        (entry / "remarks").write_bytes(os.fsencode(remarks))
        built_now = True

    entry = cached("program", _key(request), fill)
    if not built_now:
        relay((entry / "remarks").read_bytes())
    return entry / "program"


def _key(request: Request) -> str:
    """Everything that the executable depends on. Includes are followed anew, so a new file that hides one counts."""
    command = request.command
    listings = []
    searched = [Path(), *map(Path, command.values("-fintrinsic-modules-path"))]
    for text in request.texts:
        options = source_options(text.file, command)
        listings.append(read_lines(text.text, text.file.path, options).lines)
        searched += [Path(text.file.path).parent, *map(Path, options.include_dirs)]
    others = [file for file in command.inputs if not file.is_fortran]
    flags = words_of(command.compiler_flags)
    libraries = [*command.values("-L"), *filter(None, os.environ.get("LIBRARY_PATH", "").split(os.pathsep))]
    return digest(
        request.options,
        command,
        listings,
        [attempt(FORTRAN, [*flags, "-E", *file.words]).stdout for file in others if file.is_source],
        stamps(Path(file.path) for file in others),
        stamps(file for folder in dict.fromkeys(searched) for file in sorted(folder.glob("*.*mod"))),
        stamps(file for folder in libraries for file in sorted(Path(folder).glob("lib*"))),
        stamps(files_under(PACKAGE)),
        [tool.identity() for tool in TOOLS],
        processor(),
        [os.environ.get(name) for name in _COMPILERS_VARIABLES],
    )
