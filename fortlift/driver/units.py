"""Generated files, and the part that each has in a build."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fortlift.diagnostics import FortliftError, Remark
from fortlift.driver.cache import digest
from fortlift.driver.command_line import absolute
from fortlift.driver.options import Options
from fortlift.encoding import encode
from fortlift.frontend.fortran.source import Source
from fortlift.frontend.fortran.statements import Kind

if TYPE_CHECKING:
    from fortlift.driver.offload.loop import PlannedLoop
    from fortlift.frontend.nest import Nest
    from fortlift.host.interface import Placement, Rewritten
    from fortlift.tensor.graph import Program

CPU_FILE_ENDING = "_cpu.cc"  # of host code that holds kernels
# These let their rows be vectorised, and change no result.
CPU_KERNEL_FLAGS = ("-O3", "-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math")


@dataclass(frozen=True)
class Unit:
    """The names of files that are compiled together: those that stand for a source, or some of a link's."""

    name: str
    fortran: str = ""
    fixed_form: bool = False
    rewritten: bool = False
    host: tuple[str, ...] = ()  # C++
    kernels: str | None = None
    designs: Mapping[str, str] = field(default_factory=dict)  # by the name under which the host code loads each
    configured: tuple[str, ...] = ()  # the names of those that an instruction stream may load
    embedded: tuple[str, ...] = ()  # the ELFs that the host code holds, with their sources
    searched: tuple[str, ...] = ()  # for modules, before the folders of -I


@dataclass(frozen=True)
class Generated:
    unit: Unit
    files: Mapping[str, bytes]
    target: str = "aie"  # of device code

    @staticmethod
    def of_texts(unit: Unit, texts: Mapping[str, str]) -> Generated:
        return Generated(unit, {name: encode(text) for name, text in texts.items()})

    def write(self, folder: Path) -> None:
        for name, content in self.files.items():
            (folder / name).write_bytes(content)


@dataclass(frozen=True)
class Translation:
    """All that comes of one source."""

    source: Source
    generated: Generated
    loops: tuple[PlannedLoop[Any], ...] = ()  # those that its Fortran calls, and a link must define
    remarks: tuple[Remark, ...] = ()
    placements: tuple[Placement, ...] = ()
    account: str = ""  # of allocations, transfers and launches
    keeps_data: bool = False  # on the device, from one region to the next
    nests: tuple[Nest, ...] = ()
    lifted: Mapping[str, Program] = field(default_factory=dict)  # before the optimiser, by the symbol of each loop
    options: tuple[str, ...] = ()  # as a report names them

    @property
    def kept_on_cpu(self) -> int:
        return sum(placement.call is None for placement in self.placements)


def as_written(source: Source, name: str, directives: bool = True) -> Generated:
    lines = list(source.lines)
    for statement in () if directives else source.statements:
        if statement.kind is Kind.DIRECTIVE:
            for number in range(statement.first, statement.last + 1):
                lines[number] = lines[number] if lines[number].startswith("#") else ""
    fortran = name + (".f" if source.options.fixed_form else ".f90")
    searched = tuple(dict.fromkeys(map(absolute, (os.curdir, os.path.dirname(source.file)))))
    unit = Unit(name, fortran, source.options.fixed_form, searched=searched)
    return Generated(unit, {fortran: _fortran_bytes(source, "\n".join(lines))})


def as_rewritten(source: Source, name: str, rewritten: Rewritten) -> Generated:
    startup = {f"{name}_startup.cc": rewritten.startup.encode()} if rewritten.startup else {}
    unit = replace(as_written(source, name).unit, rewritten=True, host=tuple(startup))
    return Generated(unit, {unit.fortran: _fortran_bytes(source, rewritten.text), **startup})


def require_offload(translation: Translation, options: Options) -> None:
    if options.require_offload and (count := translation.kept_on_cpu):
        loops = "1 loop is" if count == 1 else f"{count} loops are"
        raise FortliftError(f"{translation.source.file}: {loops} kept on the CPU, which --require-offload forbids")


def plain_stem(file: str, longest: int = 24) -> str:
    """The part of a file's name that can stand in a C identifier."""
    return re.sub(r"[\W_]+", "_", Path(file).stem, flags=re.ASCII).strip("_")[:longest].rstrip("_")


def unique_name(source: Source, options: Options, graphs: bytes = b"") -> str:
    """A C identifier that two sources share only if their device code is the same.

    The text does not settle that, since modules lend it constants and procedures. So its `graphs` count too.
    """
    stem = plain_stem(source.file).lower()
    for_any_runtime = replace(options, runtime="auto", vendor=None)
    unique = digest(source.file, source.lines, source.options, for_any_runtime, graphs)[:8]
    return f"{stem}_{unique}" if stem[:1].isalpha() else f"f{stem}_{unique}"


def _fortran_bytes(source: Source, text: str) -> bytes:
    # Under -fpreprocessed, gfortran garbles the second line unless that is a marker too.
    return encode(f"{source.marker(0)}\n{source.marker(0)}\n{text}\n")
