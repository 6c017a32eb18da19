"""`fortlift run`: builds a program in the cache, unless it is there, and becomes it."""

import os
import resource
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from fortlift.driver.cache import PACKAGE, cached, digest, files_under, stamps
from fortlift.driver.command import Command, Goal, Input, expand_response_files, parse_command, words_of
from fortlift.driver.options import Option, Options, UsageError, read_options
from fortlift.driver.sources import Text, load, require_files, source_options
from fortlift.driver.tools import FORTRAN, TOOLS, attempt, become, relay
from fortlift.frontend.lines import read_lines
from fortlift.simulator.aie.processor import processor

OWN_OPTIONS = (
    Option("--input", "A.npy", "for MODEL.mlir: its next input"),
    Option("--output", "R.npy", "for MODEL.mlir: the file for its next result"),
)

_COMPILERS_VARIABLES = ("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH", "OMPI_FC", "MPICH_FC")


@dataclass(frozen=True)
class Request:
    """A whole program, as a command line describes it."""

    options: Options
    command: Command
    texts: tuple[Text, ...]


def main(words: Sequence[str]) -> int:
    ours, arguments = split_arguments(words)
    if names_a_model(ours):
        from fortlift.driver import model_command

        return model_command.run(words)
    request = read_request(ours)
    program = build(request)
    raise_stack_limit()
    become([Path(request.texts[0].file.path).stem, *arguments], program, os.environ)


def raise_stack_limit() -> None:
    """Under OpenMP, gfortran keeps even large local arrays on the stack."""
    soft, hard = resource.getrlimit(resource.RLIMIT_STACK)
    # glibc gives threads as much stack as a finite limit says, and only 2 MiB if there is none.
    if soft != hard and soft != resource.RLIM_INFINITY and not {"OMP_STACKSIZE", "GOMP_STACKSIZE"} & os.environ.keys():
        os.environ["OMP_STACKSIZE"] = f"{soft}B"
    resource.setrlimit(resource.RLIMIT_STACK, (hard, hard))


def names_a_model(words: Sequence[str]) -> bool:
    files = (word for before, word in zip(["", *words], words, strict=False) if before != "-o")
    return any(word.endswith((".mlir", ".mlirbc", ".stablehlo")) and not word.startswith("-") for word in files)


def split_arguments(words: Sequence[str]) -> tuple[Sequence[str], Sequence[str]]:
    """What follows `--` is for the program."""
    end = words.index("--") if "--" in words else len(words)
    return words[:end], words[end + 1 :]


def read_request(words: Sequence[str], takes_output: bool = False) -> Request:
    options, others = read_options(list(expand_response_files(words)))
    command = parse_command(others)
    if unknown := [flag.name for flag in command.flags if flag.name.startswith("--")]:
        raise UsageError(f"unknown option {unknown[0]}")
    if command.goal is not Goal.LINK or (command.output and not takes_output):
        raise UsageError(f"{command.goal.value or '-o'} is for `fortlift fc`; this command builds a whole program")
    if Input("-") in [Input(file.path) for file in command.inputs]:
        raise UsageError("this command cannot read a source from standard input")
    require_files(command.inputs)
    if not (fortran := [file for file in command.inputs if file.is_fortran]):
        raise UsageError("no Fortran file was given; the suffixes are .f90, .F90, .f, .F and their like")
    return Request(options, command, tuple(load(file, command) for file in fortran))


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
