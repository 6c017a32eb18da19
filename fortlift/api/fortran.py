"""Builds Fortran sources into a program that serves calls."""

import os
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from fortlift.api import dispatch
from fortlift.api.interfaces import Interface, interfaces_of
from fortlift.api.process import Report
from fortlift.api.session import Session
from fortlift.api.views import snapshot
from fortlift.driver.cache import cached, digest
from fortlift.driver.command_line import Command, Flag, Input
from fortlift.driver.executable import program_key
from fortlift.driver.hardware.choice import choose_runtime
from fortlift.driver.levels import level_of_sources
from fortlift.driver.messages import overheard, taken
from fortlift.driver.offload.records import encode
from fortlift.driver.options import Options
from fortlift.driver.program import Workshop, loops_of, translate_program, workshop_for
from fortlift.driver.request import Request
from fortlift.driver.sources import Text, load, require_files
from fortlift.driver.tools import FORTRAN, attempt, relay, require_success
from fortlift.driver.units import Translation, Unit
from fortlift.explain.account import explain
from fortlift.explain.explanation import Explanation

_SERVER = Unit("fortlift_dispatch", "fortlift_dispatch.f90", fixed_form=False, rewritten=True, host=("server.cc",))


class BuiltFortran:
    def __init__(self, command: Command, options: Options, texts: Mapping[str, str]) -> None:
        """`texts` holds those of the command's inputs that are not files."""
        program, self._translations, interfaces = _build(command, options, texts)
        named = {position.file for each in self._translations for position in each.source.positions}
        self._files, self._options = snapshot(named, texts), options
        self._interfaces = {each.full_name: each for each in interfaces}
        self._session = Session(program, interfaces)
        self.signatures = {name: str(each) for name, each in self._interfaces.items()}

    def call(self, name: str, args: Sequence[Any], keywords: Mapping[str, Any]) -> tuple[Any, Report]:
        return self._session.call(self._interfaces[name], args, keywords)

    def close(self) -> None:
        self._session.close()

    def explain(self) -> list[Explanation]:
        return explain(self._translations, self._options, self._files)

    def emit(self, level: str) -> str:
        return level_of_sources(level, self._translations)


def _build(
    command: Command, options: Options, texts: Mapping[str, str]
) -> tuple[Path, list[Translation], list[Interface]]:
    """The cache saves only the compilers' work, since nothing but the graphs tell what a user's pass does."""
    options = choose_runtime(options, command)
    with workshop_for(command, options) as workshop:
        require_files([file for file in command.inputs if file.path not in texts])
        loaded = tuple(
            _load_text(file, texts[file.path], workshop) if file.path in texts else load(file, command)
            for file in command.inputs
            if file.is_fortran
        )
        request = Request(options, command, loaded)
        translations, _ = translate_program(request, workshop, partial(_check, workshop))
        loops = loops_of(translations)
        own = _with_flags(workshop, *dispatch.FLAGS, "-Wl,--wrap=main")
        interfaces = _accepted(interfaces_of([each.source for each in translations]), own)

        def fill(entry: Path) -> None:
            with overheard() as said:
                objects = [file for each in translations for file in workshop.compile(each.generated.unit)]
                _write_dispatcher(interfaces, own)
                shutil.copy(Path(__file__).with_name("server.cc"), workshop.folder)
                objects += own.compile(_SERVER)
                own.link(objects, entry / "program", workshop.device_code(objects, translations) or ())
                (entry / "warnings").write_bytes(os.fsencode(taken(said)))

        graphs = encode([loop.graphs for loop in loops])
        generated = [each.generated.files for each in translations]
        entry = cached(
            "library", lambda: digest(program_key(request), generated, graphs), fill, "building the routines"
        )
        relay((entry / "warnings").read_bytes())
    return entry / "program", translations, interfaces


def _load_text(file: Input, text: str, workshop: Workshop) -> Text:
    """Loads text as a file on the bench, where the Fortran compiler finds the lines that its messages quote."""
    (workshop.bench / file.path).write_bytes(text.encode("utf-8", "replace"))
    return load(file, Command((Flag("-ffree-form"), Flag("-I", os.getcwd()), *workshop.command.items)), workshop.bench)


def _check(workshop: Workshop, unit: Unit) -> list[Path]:
    """Warnings wait for the real compilation."""
    require_success(FORTRAN, attempt(FORTRAN, [*workshop.words(unit), "-fsyntax-only"], workshop.bench))
    return []


def _with_flags(workshop: Workshop, *flags: str) -> Workshop:
    return replace(workshop, command=Command((*workshop.command.items, *map(Flag, flags))))


def _write_dispatcher(interfaces: Sequence[Interface], workshop: Workshop) -> None:
    marker = f'# 1 "{_SERVER.fortran}"\n'  # it is compiled as the other generated files are, as preprocessed text
    (workshop.folder / _SERVER.fortran).write_text(2 * marker + dispatch.dispatcher(interfaces), "ascii")


def _accepted(interfaces: Sequence[Interface], workshop: Workshop) -> list[Interface]:
    """The same, but with a refusal for each whose call the Fortran compiler rejects, so that the others still work."""
    _write_dispatcher(interfaces, workshop)
    words = [*workshop.words(_SERVER), "-fsyntax-only", "-fdiagnostics-plain-output"]
    if (done := attempt(FORTRAN, words, workshop.bench)).returncode == 0 or not interfaces:
        return list(interfaces)
    if half := len(interfaces) // 2:
        return _accepted(interfaces[:half], workshop) + _accepted(interfaces[half:], workshop)
    complaint = done.stderr.decode(errors="replace").partition("\n")[0].rpartition("Error: ")[2]
    return [replace(interfaces[0], refusal=f"the Fortran compiler rejects the call ({complaint})")]
