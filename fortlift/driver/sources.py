"""The user's Fortran files, as the Fortran compiler would see them."""

from __future__ import annotations

import os
import re
import stat
from collections.abc import Sequence
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import TYPE_CHECKING

from fortlift.diagnostics import FortliftError
from fortlift.driver.command_line import Command, Input, words_of
from fortlift.driver.tools import FORTRAN, attempt, require_success
from fortlift.driver.wrapper import as_compiled, takes_long_lines
from fortlift.encoding import decode, read_text, require_text
from fortlift.frontend.fortran.options import TRUNCATING, SourceOptions, standard_of

if TYPE_CHECKING:
    from fortlift.frontend.fortran.source import Source

# To compile, these go before the user's flags, of which -fno-openmp may be one.
OPENMP = ("-fopenmp", "-foffload=disable")

_SENTINEL_LINE = re.compile(r"\$omp(?:(?<=^.\$omp)[^ \t])?([^!\n]*)", re.IGNORECASE | re.MULTILINE)
_INCLUDE = re.compile("[ \t]*".join([*"include", "['\"]"]), re.IGNORECASE)
_DEVICE_DIRECTIVE = re.compile(r"(?:end|begin)?(?:declare)?target|requires|declare(?:variant|mapper)|task.*detach\(")
_TELLING_WORDS = ("target", "requires", "variant", "mapper", "detach", "metadirective", "nothing", "allocat")
_NEWER_ROUTINE = re.compile(r"omp_(?:target_\w+_(?:async|accessible)|get_mapped_ptr)", re.IGNORECASE)
_CONCURRENT = re.compile(r"concurrent[\s&]*\(", re.IGNORECASE)
_OPENACC = re.compile(r"\$acc", re.IGNORECASE)
_MARKED_FILE = re.compile(r'^# \d+ "([^"\\]+)"', re.MULTILINE)


@dataclass(frozen=True)
class Text:
    """A file after preprocessing."""

    file: Input
    text: str
    warnings: bytes = b""  # the preprocessor's

    @property
    def may_use_device(self) -> bool:
        """A quick look, which errs toward yes, so that most files need not be read before they are compiled."""
        directives = re.sub(r"[\s&]", "", "".join(_SENTINEL_LINE.findall(self.text))).lower()
        others = _INCLUDE.search(self.text) or _OPENACC.search(self.text) or _CONCURRENT.search(self.text)
        return any(word in directives for word in _TELLING_WORDS) or bool(others or _NEWER_ROUTINE.search(self.text))


def require_files(inputs: Sequence[Input]) -> None:
    for file in inputs:
        if file.path != "-" and stat.S_ISDIR(os.stat(file.path).st_mode):
            raise FortliftError(f"{file.path}: Is a directory")


def load(file: Input, command: Command, folder: Path = Path()) -> Text:
    if not as_compiled(command).needs_preprocessing(file):
        return Text(file, _text_of(file.path, folder))
    flags = [flag for flag in command.compiler_flags if flag.name != "-P"]  # which would drop the line markers
    done = attempt(FORTRAN, [*OPENMP, *words_of(flags), "-cpp", "-E", *file.words], folder)
    text = decode(done.stdout)
    for name in dict.fromkeys(_MARKED_FILE.findall(text)):
        if os.path.isfile(folder / name):
            _text_of(name, folder)  # the preprocessor garbles what is not text, and goes on
    require_success(FORTRAN, done)
    return Text(file, text, done.stderr)


def _text_of(path: str, folder: Path) -> str:
    text = read_text(folder / path)
    require_text(text, path)
    return text


def source_options(file: Input, command: Command) -> SourceOptions:
    command = as_compiled(command)
    flags = words_of(command.compiler_flags)
    if command.has(*TRUNCATING) and standard_of(flags) >= 2023 and takes_long_lines():
        flags.insert(0, "-ffree-line-length-10000")
    return SourceOptions.from_flags(file.path, flags, command.is_fixed_form(file))


def read(text: Text, command: Command, offload: Sequence[str] = (), earlier: Sequence[Source] = ()) -> Source:
    """All that asks for offload is then spelled as OpenMP's target directives."""
    source = _as_written(text, command, earlier)
    if not (offload or source.options.openacc or text.may_use_device):
        return source
    from fortlift.frontend.respelling.respell import respelled

    return respelled(source, offload, earlier)


def _as_written(text: Text, command: Command, earlier: Sequence[Source] = ()) -> Source:
    from fortlift.frontend.fortran.source import read_source

    return read_source(text.text, text.file.path, source_options(text.file, command), earlier)


def uses_device(source: Source) -> bool:
    """Whether it has to be rewritten. The runtime must also know of detached tasks, and of each DO CONCURRENT."""
    from fortlift.frontend.fortran.statements import Kind, is_concurrent

    directives = (each.code for each in source.statements if each.kind is Kind.DIRECTIVE)
    return (
        source.is_respelled
        or any(map(_DEVICE_DIRECTIVE.match, directives))
        or any(map(is_concurrent, source.statements))
    )


def read_in_order(texts: Sequence[Text], command: Command, offload: Sequence[str] = ()) -> list[Source]:
    """The files of one program, each after those whose modules it uses."""
    sources: list[Source] = []
    for text in _by_module_use(texts, command) if len(texts) > 1 else texts:
        sources.append(read(text, command, offload, sources))
    return sources


def _by_module_use(texts: Sequence[Text], command: Command) -> list[Text]:
    from fortlift.frontend.fortran.summaries import module_key, used_modules

    sources = {text: _as_written(text, command) for text in texts}
    definers = {key: text for text, source in sources.items() for unit in source.units if (key := module_key(unit))}
    order: TopologicalSorter[Text] = TopologicalSorter()
    for text, source in sources.items():
        used = used_modules(source.statements)
        order.add(text, *(definers[name] for name in used if definers.get(name, text) is not text))
    try:
        return list(order.static_order())
    except CycleError as cycle:
        names = " and ".join(text.file.path for text in cycle.args[1][1:])
        raise FortliftError(f"{names} use each other's modules, so none can be compiled first") from None
