"""The section in which an object file carries the graphs of its loops to the link.

A linker joins the sections of exactly those objects and archive members that it takes, also in a partial link. So a
trial link tells which loops a program has, whatever scripts, groups or thin archives its line names.
"""

from __future__ import annotations

import io
import json
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from fortlift.diagnostics import FortliftError
from fortlift.driver.hardware.choice import ASKED_FOR
from fortlift.driver.options import Options
from fortlift.driver.release import mark
from fortlift.driver.sources import OPENMP
from fortlift.driver.tools import CXX, FORTRAN, Words, attempt, call, require_success

if TYPE_CHECKING:
    from fortlift.driver.offload.loop import LoopGraphs

SECTION = ".fortlift.graphs"
# The section is not loaded with the program. Without the second, the linker would make the stack executable.
_ASSEMBLY = f'.section {SECTION},"",%progbits\n.incbin "graphs"\n.section .note.GNU-stack,"",%progbits\n'


def stow(loops: Sequence[LoopGraphs], source: str, options: Options, scratch: Path) -> Path:
    """An object with nothing but the section: a line that any release can read, and then the graphs."""
    from fortlift.driver.offload.records import encode

    data = zlib.compress(encode(loops))
    runtime = "sim" if options.columns > 4 else options.runtime
    asked = ASKED_FOR.get(runtime) if options.target == "aie" else None
    heading = json.dumps({"release": mark(), "source": source, "runtime": asked, "bytes": len(data)})
    (scratch / "graphs").write_bytes(f"{heading}\n".encode() + data)
    (scratch / "graphs.s").write_text(_ASSEMBLY)
    call(CXX, ["-c", "graphs.s", "-o", "graphs.o"], scratch)
    return scratch / "graphs.o"


def trial_link(words: Words, scratch: Path) -> list[LoopGraphs] | None:
    """The loops that a link of these words takes. None if it is partial, and so leaves them to a later one."""
    from elftools.elf.elffile import ELFFile

    trial = scratch / "trial"
    require_success(FORTRAN, attempt(FORTRAN, [*words, *OPENMP, "-Wl,--unresolved-symbols=ignore-all", "-o", trial]))
    with trial.open("rb") as file:
        elf = ELFFile(file)
        if elf["e_type"] == "ET_REL":
            return None
        section = elf.get_section_by_name(SECTION)
        return _unpacked(io.BytesIO(section.data())) if section else []


def _unpacked(section: io.BytesIO) -> list[LoopGraphs]:
    from fortlift.driver.offload.records import decode

    loops, source = [], None
    try:
        while line := section.readline():
            heading = json.loads(line)
            source = heading["source"]
            if heading["release"] != mark():
                raise FortliftError(f"the object of {source} was built by another release of fortlift; rebuild it")
            loops += decode(zlib.decompress(section.read(heading["bytes"])))
            source = None
    except (ValueError, KeyError, TypeError, zlib.error):
        whose = f"the object of {source}" if source else "an object"
        raise FortliftError(f"{whose} has a damaged section {SECTION}; rebuild it") from None
    return loops
