"""Separate compilation of a file with device directives: its object holds its Fortran, and carries its graphs."""

import os
import re
import sys
from pathlib import Path

from fortlift.driver import opt_info
from fortlift.driver.cargo import stow
from fortlift.driver.command_line import Command, Goal, words_of
from fortlift.driver.libraries import Support
from fortlift.driver.objects import compile_unit, fortran_flags, judge_and_translate, show_remarks
from fortlift.driver.options import Options
from fortlift.driver.release import mark
from fortlift.driver.sources import Text
from fortlift.driver.tools import FORTRAN, LINKER, attempt, call, relay, require_success
from fortlift.driver.units import Translation, require_offload
from fortlift.frontend.fortran.source import Source


def compile_rewritten(text: Text, source: Source, command: Command, options: Options, scratch: Path) -> None:
    relay(text.warnings)
    translation = judge_and_translate(source, options, command, scratch)
    translation.generated.write(scratch)
    unit = translation.generated.unit
    fortran: list[str | Path] = [*fortran_flags(unit, command), scratch / unit.fortran]
    stem = Path(source.file).stem
    if command.goal is Goal.SYNTAX or (options.require_offload and translation.kept_on_cpu):
        call(FORTRAN, [*fortran, "-fsyntax-only"])
    elif command.goal is Goal.ASSEMBLY:
        call(FORTRAN, [*fortran, "-S", "-o", command.output or f"{stem}.s"])
    elif command.goal is Goal.OBJECT:
        _compile_object(translation, fortran, command, options, scratch, command.output or f"{stem}.o")
    show_remarks(translation.remarks)
    opt_info.write(opt_info.remarks(translation, command), command)
    require_offload(translation, options)
    if command.has("-M", "-MM", "-MD", "-MMD"):
        _write_dependencies(translation, fortran, command, scratch)


def _compile_object(
    translation: Translation, fortran: list[str | Path], command: Command, options: Options, scratch: Path, output: str
) -> None:
    if command.has("--coverage", "-ftest-coverage", "-fprofile-arcs", "-gsplit-dwarf"):  # files beside the object
        fortran = [*fortran, "-dumpbase", os.path.splitext(os.path.abspath(output))[0]]

    def compile_fortran(part: Path) -> None:
        call(FORTRAN, [*fortran, "-c", "-o", part])

    parts = compile_unit(translation.generated.unit, scratch, scratch, Support.for_command(command), compile_fortran)
    if translation.loops or translation.keeps_data:
        parts.append(stow(translation, options, scratch))
    call(LINKER, ["-r", f"--defsym={mark()}=0", *parts, "-o", output])


def _write_dependencies(translation: Translation, fortran: list[str | Path], command: Command, scratch: Path) -> None:
    """The compiler lists the modules that the rewritten text uses; the files that went into that text are put in."""
    source, listing = translation.source, scratch / "dependencies.d"
    targets = words_of([flag for flag in command.flags if flag.name in ("-MT", "-MQ", "-MP")])
    which = "-MMD" if command.has("-MM", "-MMD") else "-MD"
    scan = [*fortran, "-fno-preprocessed", "-cpp", "-undef", "-fsyntax-only", which, "-MF", listing, *targets]
    require_success(FORTRAN, attempt(FORTRAN, scan))

    named = dict.fromkeys([source.file, *(position.file for position in source.positions)])
    files = [_for_make(file) for file in named if os.path.isfile(file)]
    stand_in = scratch / translation.generated.unit.fortran
    rules = os.fsdecode(listing.read_bytes()).replace(_for_make(str(stand_in)), " ".join(files), 1)
    rules = rules.replace(f"{stand_in.stem}.o", _for_make(f"{Path(source.file).stem}.o"), 1)
    if command.has("-MP"):
        rules += "".join(f"{file}:\n" for file in files[1:])
    destination = next(iter(command.values("-MF")[-1:]), command.output)
    if destination in (None, "-"):
        sys.stdout.buffer.write(os.fsencode(rules))
    else:
        Path(str(destination)).write_bytes(os.fsencode(rules))


def _for_make(path: str) -> str:
    return re.sub(r"([ \t#])", r"\\\1", path).replace("$", "$$")
