"""Whole programs, for the commands that are given all the sources at once."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from fortlift.driver.command_line import Command, words_of
from fortlift.driver.libraries import Support, link_words
from fortlift.driver.objects import compile_unit, fortran_flags, judge_and_translate, show_remarks
from fortlift.driver.options import Options
from fortlift.driver.pipeline import Translation, Unit, require_offload
from fortlift.driver.release import require_this_release
from fortlift.driver.sources import OPENMP, Text, read_in_order
from fortlift.driver.tools import FORTRAN, call, relay
from fortlift.frontend.fortran.source import Source
from fortlift.progress import step


@dataclass(frozen=True)
class Workshop:
    """Where a whole program is built."""

    command: Command  # with absolute paths, and without the Fortran sources
    folder: Path  # of the generated files
    scratch: Path
    support: Support
    target: str = "aie"

    @property
    def bench(self) -> Path:
        """The Fortran compiler runs here, in a likeness of the working directory. So it leaves no .mod file with the
        user's files, and a stale one among them cannot hide a module of this program.
        """
        bench = self._likeness(os.curdir)
        bench.mkdir(parents=True, exist_ok=True)
        return bench

    def lay_out(self, source: Source) -> None:
        """The compiler's messages quote the lines of the files that the line markers name."""
        for file in filter(os.path.isfile, {position.file for position in source.positions}):
            if not (link := self._likeness(file)).exists():
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(os.path.abspath(file))

    def _likeness(self, path: str) -> Path:
        return self.scratch / "tree" / os.path.abspath(path).lstrip(os.sep)

    def words(self, unit: Unit) -> list[str | Path]:
        return [*fortran_flags(unit, self.command), self.folder / unit.fortran]

    def check_syntax(self, unit: Unit) -> list[Path]:
        call(FORTRAN, [*self.words(unit), "-fsyntax-only"], self.bench)
        return []

    def compile(self, unit: Unit) -> list[Path]:
        def fortran(output: Path) -> None:
            call(FORTRAN, [*self.words(unit), "-c", "-o", output], self.bench)

        return compile_unit(unit, self.folder, self.scratch, self.support, fortran)

    def link(self, objects: Sequence[Path], output: Path) -> None:
        require_this_release(self.command)
        rest = words_of(self.command.items)
        libraries = link_words(self.support, self.command, [self.target])
        call(FORTRAN, [*objects, *rest, *OPENMP, *libraries, "-o", output])


def translate_program(
    texts: Sequence[Text],
    command: Command,
    options: Options,
    workshop: Workshop,
    finish: Callable[[Unit], list[Path]],
    *,
    quiet: bool = False,
) -> tuple[list[Translation], list[Path]]:
    """Write each file's translation to the workshop and `finish` it, which leaves its modules for the next.

    If `quiet`, the remarks and --require-offload are left to the caller.
    """
    for text in texts:
        relay(text.warnings)
    translations, objects = [], []
    for number, source in enumerate(read_in_order(texts, command), 1):
        workshop.lay_out(source)
        with step(f"compiling {source.file}" + f", file {number} of {len(texts)}" * (len(texts) > 1)):
            translation = judge_and_translate(source, options, workshop.command, workshop.scratch, workshop.bench)
            translation.write(workshop.folder)
            objects += finish(translation.unit)
        if not quiet:
            show_remarks(translation.remarks)
            require_offload(translation, options)
        translations.append(translation)
    return translations, objects
