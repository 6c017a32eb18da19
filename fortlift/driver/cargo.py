"""The section in which an object file carries the graphs of its loops to the link.

A linker joins the sections of exactly those objects and archive members that it takes, also in a partial link. So a
trial link tells which loops a program has, whatever scripts, groups or thin archives its line names.
"""

from __future__ import annotations

import io
import json
import pickle
import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fortlift.diagnostics import FortliftError
from fortlift.driver import keys
from fortlift.driver.cache import cached, digest, found
from fortlift.driver.hardware.choice import ASKED_FOR
from fortlift.driver.options import Options
from fortlift.driver.release import mark
from fortlift.driver.sources import OPENMP
from fortlift.driver.tools import CXX, FORTRAN, Words, attempt, call, require_success

if TYPE_CHECKING:
    from fortlift.driver.offload.loop import LoopGraphs, PlannedLoop
    from fortlift.driver.units import Translation

    Carried = LoopGraphs | PlannedLoop[Any]

SECTION = ".fortlift.graphs"
# The section is not loaded with the program. Without the second, the linker would make the stack executable.
_ASSEMBLY = f'.section {SECTION},"",%progbits\n.incbin "graphs"\n.section .note.GNU-stack,"",%progbits\n'


@dataclass
class Cargo:
    loops: list[Carried] = field(default_factory=list)
    keeps_data: bool = False  # on the device, from one region to the next


def stow(translation: Translation, options: Options, scratch: Path) -> Path:
    """An object with nothing but the section: a line that any release can read, and then the graphs."""
    from fortlift.driver.offload.records import encode

    loops = translation.loops
    data = zlib.compress(encode([loop.graphs for loop in loops]))
    _remember(data, loops)
    runtime = "sim" if options.columns > 4 else options.runtime
    asked = ASKED_FOR.get(runtime) if options.target == "aie" else None
    facts = {"source": translation.source.file, "runtime": asked, "keeps_data": translation.keeps_data}
    heading = json.dumps({"release": mark(), **facts, "bytes": len(data)})
    (scratch / "graphs").write_bytes(f"{heading}\n".encode() + data)
    (scratch / "graphs.s").write_text(_ASSEMBLY)
    call(CXX, ["-c", "graphs.s", "-o", "graphs.o"], scratch)
    return scratch / "graphs.o"


def trial_link(words: Words, scratch: Path) -> Cargo | None:
    """The loops that a link of these words takes. None if it is partial, or only a question such as -Wl,--version."""
    from elftools.elf.elffile import ELFFile

    trial = scratch / "trial"
    require_success(FORTRAN, attempt(FORTRAN, [*words, *OPENMP, "-Wl,--unresolved-symbols=ignore-all", "-o", trial]))
    if not trial.exists():
        return None
    with trial.open("rb") as file:
        elf = ELFFile(file)
        if elf["e_type"] == "ET_REL":
            return None
        section = elf.get_section_by_name(SECTION)
        return _unpacked(io.BytesIO(section.data())) if section else Cargo()


def _unpacked(section: io.BytesIO) -> Cargo:
    from fortlift.driver.offload.records import decode

    cargo, source = Cargo(), None
    try:
        while line := section.readline():
            heading = json.loads(line)
            source = heading["source"]
            if heading["release"] != mark():
                raise FortliftError(f"the object of {source} was built by another release of fortlift; rebuild it")
            data = section.read(heading["bytes"])
            cargo.keeps_data |= heading["keeps_data"]
            cargo.loops += _remembered(data) or decode(zlib.decompress(data))
            source = None
    except (ValueError, KeyError, TypeError, zlib.error):
        whose = f"the object of {source}" if source else "an object"
        raise FortliftError(f"{whose} has a damaged section {SECTION}; rebuild it") from None
    return cargo


class _Pickler(pickle.Pickler):
    """For the cache only, which is trusted with executables anyway. Only this installation has an entry's key."""

    def reducer_override(self, value: object) -> Any:
        return (getattr, (type(value), value.name)) if isinstance(value, Enum) else NotImplemented


def _remember(data: bytes, loops: Sequence[PlannedLoop[Any]]) -> None:
    """The plans that gave the verdicts are those that a link would make again, with Coral's compiled kernels."""

    def fill(entry: Path) -> None:
        with (entry / "plans").open("wb") as file:
            _Pickler(file).dump(list(loops))

    with suppress(RecursionError, FortliftError):  # graphs too deep to pickle, or a cache that cannot be written
        cached("plans", digest(data, keys.of_installation()), fill, "keeping the plans")


def _remembered(data: bytes) -> list[PlannedLoop[Any]] | None:
    entry = found("plans", digest(data, keys.of_installation()))
    return pickle.loads((entry / "plans").read_bytes()) if entry else None
