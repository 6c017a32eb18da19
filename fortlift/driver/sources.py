"""The user's Fortran files, as the Fortran compiler would see them."""

from __future__ import annotations

import os
import re
import stat
from collections.abc import Sequence
from dataclasses import dataclass, replace
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import TYPE_CHECKING

from fortlift.diagnostics import FortliftError
from fortlift.driver.command_line import Command, Input, words_of
from fortlift.driver.tools import FORTRAN, attempt, require_success
from fortlift.driver.wrapper import as_compiled
from fortlift.frontend.options import SourceOptions

if TYPE_CHECKING:
    from fortlift.frontend.source import Source

OPENMP = ("-fopenmp", "-foffload=disable")

_SENTINEL_LINE = re.compile(r"\$omp(?:(?<=^.\$omp)[^ \t])?([^!\n]*)", re.IGNORECASE | re.MULTILINE)
_INCLUDE = re.compile("[ \t]*".join([*"include", "['\"]"]), re.IGNORECASE)
_DEVICE_DIRECTIVE = re.compile(r"(?:end|begin)?(?:declare)?target|requires")
_USE = re.compile(r"use(?:,non_intrinsic)?(?:::)?([a-z][\w$]*)")


@dataclass(frozen=True)
class Text:
    """A file after preprocessing. Latin-1 stands for bytes, so that any encoding survives."""

    file: Input
    text: str
    warnings: bytes = b""  # the preprocessor's

    @property
    def may_use_device(self) -> bool:
        """A quick look, which errs toward yes, so that most files need not be read before they are compiled."""
        directives = re.sub(r"[\s&]", "", "".join(_SENTINEL_LINE.findall(self.text))).lower()
        return "target" in directives or "requires" in directives or bool(_INCLUDE.search(self.text))


def require_files(inputs: Sequence[Input]) -> None:
    for file in inputs:
        if file.path != "-" and stat.S_ISDIR(os.stat(file.path).st_mode):
            raise FortliftError(f"{file.path}: Is a directory")


def load(file: Input, command: Command, folder: Path = Path()) -> Text:
    if not as_compiled(command).needs_preprocessing(file):
        from fortlift.frontend.lines import MAX_CHARACTERS

        with open(folder / file.path, "rb") as stream:
            return Text(file, stream.read(MAX_CHARACTERS + 1).decode("latin-1"))
    flags = [flag for flag in command.compiler_flags if flag.name != "-P"]  # which would drop the line markers
    done = attempt(FORTRAN, [*words_of(flags), *OPENMP, "-cpp", "-E", *file.words], folder)
    require_success(FORTRAN, done)
    return Text(file, done.stdout.decode("latin-1"), done.stderr)


def source_options(file: Input, command: Command) -> SourceOptions:
    command = as_compiled(command)
    options = SourceOptions.from_flags(file.path, words_of(command.compiler_flags))
    return replace(options, fixed_form=command.is_fixed_form(file))


def read(text: Text, command: Command, earlier: Sequence[Source] = ()) -> Source:
    from fortlift.frontend.source import read_source

    return read_source(text.text, text.file.path, source_options(text.file, command), earlier)


def uses_device(source: Source) -> bool:
    from fortlift.frontend.statements import Kind

    return any(each.kind is Kind.DIRECTIVE and _DEVICE_DIRECTIVE.match(each.code) for each in source.statements)


def read_in_order(texts: Sequence[Text], command: Command) -> list[Source]:
    """The files of one program, each after those whose modules it uses."""
    sources: list[Source] = []
    for text in _by_module_use(texts, command) if len(texts) > 1 else texts:
        sources.append(read(text, command, sources))
    return sources


def _by_module_use(texts: Sequence[Text], command: Command) -> list[Text]:
    from fortlift.frontend.statements import Kind
    from fortlift.frontend.summaries import module_key

    sources = {text: read(text, command) for text in texts}
    definers = {key: text for text, source in sources.items() for unit in source.units if (key := module_key(unit))}
    order: TopologicalSorter[Text] = TopologicalSorter()
    for text, source in sources.items():
        used = [found[1] for each in source.statements if each.kind is Kind.USE and (found := _USE.match(each.code))]
        used += [
            unit.header.ancestor.replace(":", "@") for unit in source.units if unit.header and unit.header.ancestor
        ]
        order.add(text, *(definers[name] for name in used if definers.get(name, text) is not text))
    try:
        return list(order.static_order())
    except CycleError as cycle:
        names = " and ".join(text.file.path for text in cycle.args[1][1:])
        raise FortliftError(f"{names} use each other's modules, so none can be compiled first") from None
