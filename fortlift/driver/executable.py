"""A whole program's executable, built in the cache unless it is there."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from fortlift.diagnostics import FortliftError
from fortlift.driver import keys, opt_info
from fortlift.driver.cache import cached, digest, stamps
from fortlift.driver.command_line import Command, relocated, words_of
from fortlift.driver.hardware.choice import choose_runtime, has_device_loops
from fortlift.driver.request import Request
from fortlift.driver.sources import OPENMP
from fortlift.driver.tools import FORTRAN, attempt, relay
from fortlift.encoding import read_text

_INCLUDE = re.compile("[ \t]*".join("include") + r"""[\s&]*(?:'([^'\n]+)'|"([^"\n]+)")""", re.IGNORECASE)
_MODULE_FILE = re.compile(r"\.s?mod(\.fortlift)?$")


def build(request: Request) -> Path:
    """The executable. The remarks are shown whether or not it had to be built."""
    request = replace(request, options=choose_runtime(request.options, request.command))
    built_now = False

    def fill(entry: Path) -> None:
        nonlocal built_now
        from fortlift.driver.program import translate_program, workshop_for

        command = request.command
        with workshop_for(command, request.options) as workshop:
            done, objects = translate_program(request, workshop, workshop.compile)
            device_code = workshop.device_code(objects, done) or ()
            is_idle = not (device_code or any(each.placements for each in done) or has_device_loops(command))
            if request.options.require_offload and is_idle:
                raise FortliftError("no loop of the program is in a target region, which --require-offload forbids")
            workshop.link(objects, entry / "program", device_code)
        remarks = "".join(f"{remark}\n" for translation in done for remark in translation.remarks)
        (entry / "remarks").write_bytes(os.fsencode(remarks))
        (entry / "opt-info").write_bytes(b"".join(opt_info.remarks(translation, command) for translation in done))
        built_now = True

    entry = cached("program", partial(program_key, request), fill, f"building {request.texts[0].file.path}")
    if not built_now:
        relay((entry / "remarks").read_bytes())
        opt_info.write((entry / "opt-info").read_bytes(), request.command)
    return entry / "program"


def program_key(request: Request) -> str:
    """Everything that the executable depends on. The working directory counts only through the files found there."""
    command = request.command
    plan = keys.fortran_plan(command)
    folders = [os.curdir, *(os.path.dirname(text.file.path) for text in request.texts), *command.values("-J")]
    searched = list(dict.fromkeys(map(Path, folders + plan.values("-I", "-fintrinsic-modules-path"))))
    return digest(
        request.options,
        command,
        [text.text for text in request.texts],
        _included([text.text for text in request.texts], searched),
        stamps(file for folder in searched for file in _modules_in(folder)),
        stamps(file.path for file in command.inputs if not file.is_fortran),
        _other_sources(relocated(command)),
        keys.of_programs(plan),
    )


def _included(texts: Sequence[str], folders: Sequence[Path]) -> dict[Path, str]:
    """Every file that an INCLUDE line could mean, so that a new one which hides another counts."""
    found: dict[Path, str] = {}
    unread, names = list(texts), set()
    while unread:
        for single, double in _INCLUDE.findall(unread.pop()):
            if (name := single or double) in names:
                continue
            names.add(name)
            for file in (folder / name for folder in folders):
                with suppress(OSError, ValueError):  # the build says what is wrong with it
                    if file.is_file():
                        found[file] = read_text(file)
                        unread.append(found[file])
    return found


def _modules_in(folder: Path) -> list[Path]:
    try:
        return [folder / name for name in sorted(os.listdir(folder)) if _MODULE_FILE.search(name)]
    except OSError:
        return []


def _other_sources(command: Command) -> list[bytes]:
    """C and its like, with their headers."""
    flags = [*words_of(command.compiler_flags), *OPENMP, "-E"]
    return [attempt(FORTRAN, [*flags, *file.words]).stdout for file in command.inputs if file.is_source]
