"""From one Fortran source to the files that replace it."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fortlift.diagnostics import FortliftError, Remark
from fortlift.driver.cache import digest
from fortlift.driver.command_line import absolute
from fortlift.driver.options import Options
from fortlift.driver.sources import uses_device
from fortlift.frontend.fortran.scopes import Scope
from fortlift.frontend.fortran.source import Source
from fortlift.frontend.fortran.statements import Kind

if TYPE_CHECKING:
    from fortlift.driver.offload.base import Offloading
    from fortlift.host.interface import Placement


@dataclass(frozen=True)
class Unit:
    """The names of the generated files that together stand for one source."""

    name: str
    fortran: str  # empty for a model
    fixed_form: bool
    rewritten: bool = False
    host: tuple[str, ...] = ()  # C++
    kernels: str | None = None
    designs: Mapping[str, str] = field(default_factory=dict)  # by the name under which the host code loads each
    embedded: tuple[str, ...] = ()  # the ELFs that the host code holds, with their sources
    searched: tuple[
        str, ...
    ] = ()  # for modules, before the folders of -I: the working directory, then the source's own


@dataclass(frozen=True)
class Translation:
    source: Source
    unit: Unit
    files: Mapping[str, bytes]
    remarks: tuple[Remark, ...] = ()
    account: str = ""  # of allocations, transfers and launches
    offloader: Offloading[Any] | None = None
    placements: tuple[Placement, ...] = ()

    @property
    def kept_on_cpu(self) -> int:
        return sum(placement.call is None for placement in self.placements)

    def write(self, folder: Path) -> None:
        write_files(self.files, folder)


def write_files(files: Mapping[str, bytes], folder: Path) -> None:
    for name, content in files.items():
        (folder / name).write_bytes(content)


def translate(source: Source, options: Options) -> Translation:
    """The pipeline. The host rewriter finds each loop nest, and the offloader takes it down to a design or refuses."""
    if not uses_device(source):
        return as_written(source, _unique_name(source, options))
    from fortlift.host import interface
    from fortlift.host.rewrite import rewrite  # with fparser, isl and NumPy, which most files never need

    name = _unique_name(source, options)
    modules = source.modules.reached_from(source)  # which refuses those of another release
    offloader = offloader_for(name, replace(options, fast_math=_is_all_fast_math(source, modules)))
    rewritten = rewrite(source, offloader, interface.Options(options.target, options.openmp40_scalars), offloader.fuse)
    made = offloader.generate()

    files, host = dict(made.files), made.host
    if rewritten.startup:
        host += (f"{name}_startup.cc",)
        files[host[-1]] = rewritten.startup.encode("utf-8", "surrogateescape")
    fortran = _fortran_name(name, source)
    unit = Unit(
        name,
        fortran,
        source.options.fixed_form,
        True,
        host,
        made.kernels,
        made.designs,
        made.embedded,
        _searched(source),
    )
    files[unit.fortran] = _fortran_bytes(source, rewritten.text)
    remarks = sorted(dict.fromkeys([*rewritten.remarks, *offloader.remarks]), key=lambda remark: remark.position)
    return Translation(source, unit, files, tuple(remarks), rewritten.account, offloader, rewritten.loops)


def offloader_for(name: str, options: Options) -> Offloading[Any]:
    if options.target == "coral":
        from fortlift.driver.offload.coral import CoralOffloader

        return CoralOffloader(name, options)
    from fortlift.driver.offload.aie import AieOffloader

    return AieOffloader(name, options)


def as_written(source: Source, name: str, directives: bool = True) -> Translation:
    lines = list(source.lines)
    for statement in () if directives else source.statements:
        if statement.kind is Kind.DIRECTIVE:
            for number in range(statement.first, statement.last + 1):
                lines[number] = lines[number] if lines[number].startswith("#") else ""
    unit = Unit(name, _fortran_name(name, source), source.options.fixed_form, searched=_searched(source))
    return Translation(source, unit, {unit.fortran: _fortran_bytes(source, "\n".join(lines))})


def _is_all_fast_math(source: Source, modules: Sequence[Scope]) -> bool:
    """A procedure that was compiled without -ffast-math may count on Inf and NaN, also where it is inlined."""
    with_procedures = (module.source for module in modules if module.contains is not None)
    return all(each.options.fast_math for each in (source, *with_procedures))


def require_offload(translation: Translation, options: Options) -> None:
    if options.require_offload and (count := translation.kept_on_cpu):
        loops = "1 loop is" if count == 1 else f"{count} loops are"
        raise FortliftError(f"{translation.source.file}: {loops} kept on the CPU, which --require-offload forbids")


def plain_stem(file: str, longest: int = 24) -> str:
    """As much of a file's name as can be part of a C identifier."""
    return re.sub(r"[\W_]+", "_", Path(file).stem, flags=re.ASCII).strip("_")[:longest].rstrip("_")


def _unique_name(source: Source, options: Options) -> str:
    """A C identifier that two files of one program never share, even if they have the same name."""
    stem = plain_stem(source.file).lower()
    for_any_runtime = replace(options, runtime="auto", vendor=None)
    unique = digest(source.file, source.lines, source.options, for_any_runtime)[:8]
    return f"{stem}_{unique}" if stem[:1].isalpha() else f"f{stem}_{unique}"


def _searched(source: Source) -> tuple[str, ...]:
    return tuple(dict.fromkeys(map(absolute, (os.curdir, os.path.dirname(source.file)))))


def _fortran_name(name: str, source: Source) -> str:
    return name + (".f" if source.options.fixed_form else ".f90")


def _fortran_bytes(source: Source, text: str) -> bytes:
    # Under -fpreprocessed, gfortran garbles the second line unless that is a marker too.
    return f"{source.marker(0)}\n{source.marker(0)}\n{text}\n".encode("latin-1", "replace")


def level_text(level: str, translations: Sequence[Translation]) -> str:
    from fortlift.driver.offload.base import show

    if level == "host":
        parts = [translation.account for translation in translations]
    else:
        parts = [show(level, [translation.offloader for translation in translations if translation.offloader])]
    return "".join(part.rstrip("\n") + "\n" for part in parts if part)
