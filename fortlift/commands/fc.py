"""`fortlift fc`: stands in for gfortran. A file without device directives goes to the Fortran compiler as it is."""

from __future__ import annotations

import os
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from fortlift.driver.command_line import Command, Flag, Goal, Input, expand_response_files, parse_command, words_of
from fortlift.driver.options import Options, UsageError, read_options
from fortlift.driver.sources import OPENMP, Text, load, read, require_files, uses_device
from fortlift.driver.tools import FORTRAN, become, call, environment, side_by_side
from fortlift.driver.wrapper import as_compiled

if TYPE_CHECKING:
    from fortlift.frontend.fortran.source import Source

OWN_OPTIONS = ()


def main(words: Sequence[str]) -> int:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # else NumPy starts a spinning thread on each core
    options, others = read_options(list(expand_response_files(words)))
    command = parse_command(others)
    if not command.inputs or command.goal is Goal.PREPROCESS or command.has("--version", "-###"):
        compiler = FORTRAN.find()
        become([*compiler, *(OPENMP if command.inputs else ()), *others], compiler[0], environment())
    require_files(command.inputs)
    sources = [file for file in command.inputs if file.is_source]
    if command.output and command.goal in (Goal.OBJECT, Goal.ASSEMBLY) and len(sources) > 1:
        raise UsageError(f"-o cannot name the output of {command.goal.value} for several files")
    if command.output and os.path.realpath(command.output) in [os.path.realpath(file.path) for file in sources]:
        raise UsageError(f"{command.output} is both an input and the output")

    with tempfile.TemporaryDirectory(prefix="fortlift-") as scratch:
        if command.goal is Goal.LINK:
            _compile_and_link(command, options, Path(scratch))
        else:
            for file in command.inputs:
                _compile(file, _alone(file, command), options, Path(scratch))
    return 0


def _compile_and_link(command: Command, options: Options, scratch: Path) -> None:
    from fortlift.driver.hardware.choice import choose_runtime
    from fortlift.driver.libraries import Support
    from fortlift.driver.program import Workshop

    items = list(command.items)
    for number, item in enumerate(items):
        if isinstance(item, Input) and item.is_fortran:
            output = str(scratch / f"{number}.o")
            _compile(item, _alone(item, command, output), options, scratch)
            items[number] = Input(output)
    options, output = choose_runtime(options, command), command.output or "a.out"
    support = Support.for_command(command, vendor=options.vendor)
    workshop = Workshop(Command(tuple(items)), scratch, scratch, support, (options.target,))
    if (device_code := workshop.device_code([], [])) is None:
        call(FORTRAN, [*words_of(items), "-o", output])  # -fopenmp would put libgomp into a partial link
    else:
        workshop.link([], output, device_code)


def _alone(file: Input, command: Command, temporary_object: str | None = None) -> Command:
    """The part of a command that concerns one file, with gfortran's names for the dependency file and its target."""
    flags = [flag for flag in command.flags if not flag.is_for_linker]
    if command.has("-MD", "-MMD"):
        if not command.has("-MF"):
            flags.append(Flag("-MF", os.path.splitext(command.output or Path(file.path).name)[0] + ".d"))
        if (command.output or temporary_object) and not command.has("-MT", "-MQ"):
            flags.append(Flag("-MQ", command.output or "a.out"))
    if temporary_object:
        return Command(tuple(flags), Goal.OBJECT, temporary_object)
    return replace(command, items=tuple(flags))


def _compile(file: Input, command: Command, options: Options, scratch: Path) -> None:
    if not file.is_fortran:
        return _compile_as_it_is(file, command)
    if file.path == "-":
        file = replace(file, path=str(scratch / "stdin.f90"))
        Path(file.path).write_bytes(sys.stdin.buffer.read())
    text = load(file, command)
    # Under -fopenacc, an ALLOCATE statement may act on the device.
    if not (text.may_use_device or options.offload or as_compiled(command).has("-fopenacc")):
        return _compile_plain(text, command)
    source = read(text, command, options.offload)
    if uses_device(source):
        from fortlift.driver.separate import compile_rewritten
        from fortlift.progress import step

        with step(f"compiling {file.path}"):
            compile_rewritten(text, source, command, options, scratch)
    else:
        _compile_as_it_is(file, command)
        _hint(source, options.offload)
    return _summarize(source, command)


def _compile_plain(text: Text, command: Command) -> None:
    """The modules of any file may be used by a target loop in another, so they are read while it compiles."""
    if "module" not in (lower := text.text.lower()) and "$omp" not in lower:
        return _compile_as_it_is(text.file, command)
    _, source = side_by_side([lambda: _compile_as_it_is(text.file, command), lambda: read(text, command)])
    assert source is not None
    if "$omp" in lower:
        _hint(source, ())
    return _summarize(source, command)


def _compile_as_it_is(file: Input, command: Command) -> None:
    goal = [] if command.goal is Goal.DEPENDENCIES else [command.goal.value]
    destination = ["-o", command.output] if command.output else []
    call(FORTRAN, [*OPENMP, *words_of(command.items), *goal, *file.words, *destination])


def _hint(source: Source, offload: Sequence[str]) -> None:
    from fortlift.frontend.respelling.hint import hints

    sys.stderr.write("".join(f"{remark}\n" for remark in hints(source, offload)))


def _summarize(source: Source, command: Command) -> None:
    from fortlift.frontend.fortran.summaries import write_summaries

    write_summaries(source, Path(*command.values("-J")[-1:]))
