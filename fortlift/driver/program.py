"""Builds whole programs: compiles their sources, makes their device code, and links them."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fortlift.driver import opt_info
from fortlift.driver.cargo import Cargo, trial_link
from fortlift.driver.command_line import Command, relocated, words_of
from fortlift.driver.libraries import Support, link_words
from fortlift.driver.objects import compile_device_code, compile_unit, fortran_flags, judge_and_translate, show_remarks
from fortlift.driver.options import Options
from fortlift.driver.release import require_this_release
from fortlift.driver.request import Request
from fortlift.driver.sources import OPENMP, read_in_order
from fortlift.driver.tools import FORTRAN, call, relay
from fortlift.driver.units import Generated, Translation, Unit, require_offload
from fortlift.frontend.fortran.source import Source
from fortlift.progress import step

if TYPE_CHECKING:
    from fortlift.driver.offload.loop import PlannedLoop


@dataclass(frozen=True)
class Workshop:
    """Where a whole program is built."""

    command: Command  # without the Fortran sources, and with absolute paths if any are to be compiled
    folder: Path  # of the generated files
    scratch: Path
    support: Support
    targets: tuple[str, ...] = ("aie",)  # whose runtimes it links, besides those that device code needs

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

    def device_code(self, objects: Sequence[Path], own: Sequence[Translation]) -> Sequence[Generated] | None:
        """The code for the loops of these objects, and of what is linked with them. None for a partial link."""
        require_this_release(self.command)
        words: list[str | Path] = [*objects, *words_of(self.command.items)]
        carried = trial_link(words, self.scratch) if self.command.links_more else Cargo()
        if carried is None:
            return None
        if not (loops := {each.symbol: each for each in (*loops_of(own), *carried.loops)}):
            return []
        from fortlift.driver.pipeline import link  # with isl and NumPy, which a program without loops never needs

        # A library's data may be kept by the program that calls it.
        keeps_data = carried.keeps_data or any(each.keeps_data for each in own) or self.command.has("-shared")
        with step("planning the device code"):
            return link(list(loops.values()), keeps_data).generated

    def link(self, objects: Sequence[Path], output: Path | str, device_code: Sequence[Generated] = ()) -> None:
        device = compile_device_code(device_code, self.scratch, self.support)
        targets = {*self.targets, *(each.target for each in device_code)}
        libraries = link_words(self.support, self.command, targets)
        call(FORTRAN, [*objects, *words_of(self.command.items), *device, *OPENMP, *libraries, "-o", output])


@contextmanager
def workshop_for(command: Command, options: Options) -> Iterator[Workshop]:
    with tempfile.TemporaryDirectory(prefix="fortlift-") as scratch:
        support = Support.for_command(command, vendor=options.vendor)
        yield Workshop(relocated(command), Path(scratch), Path(scratch), support, (options.target,))


def loops_of(translations: Sequence[Translation]) -> list[PlannedLoop[Any]]:
    return [loop for each in translations for loop in each.loops]


def translate_program(
    request: Request, workshop: Workshop, finish: Callable[[Unit], list[Path]], quiet: bool = False
) -> tuple[list[Translation], list[Path]]:
    """Write each file's translation to the workshop and `finish` it, which leaves its modules for the next.

    If `quiet`, the remarks and --require-offload are left to the caller.
    """
    texts, command, options = request.texts, request.command, request.options
    for text in texts:
        relay(text.warnings)
    translations, objects = [], []
    for number, source in enumerate(read_in_order(texts, command, options.offload), 1):
        workshop.lay_out(source)
        which = f", file {number} of {len(texts)}" if len(texts) > 1 else ""
        with step(f"compiling {source.file}{which}"):
            translation = judge_and_translate(source, options, workshop.command, workshop.scratch, workshop.bench)
            translation.generated.write(workshop.folder)
            objects += finish(translation.generated.unit)
        if not quiet:
            show_remarks(translation.remarks)
            opt_info.write(opt_info.remarks(translation, command), command)
            require_offload(translation, options)
        translations.append(translation)
    return translations, objects
