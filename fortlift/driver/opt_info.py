"""Remarks on request, by gfortran's own `-fopt-info[-WORD...][=FILE]`. Ours are in its group `omp`."""

import os
import sys
from collections.abc import Iterator

from fortlift.driver.command_line import Command
from fortlift.driver.units import Translation

_KINDS = frozenset({"optimized", "missed", "note"})
_OTHER_GROUPS = frozenset({"ipa", "loop", "inline", "vec"})
_DEVICES = {"aie": "the AIE", "coral": "Coral"}


def remarks(translation: Translation, command: Command) -> bytes:
    """Loops on the CPU have their remarks on stderr anyway."""
    kinds = _kinds(command) - ({"missed"} if _destination(command) == "stderr" else set())
    if not kinds or not translation.placements:
        return b""
    return os.fsencode(
        "".join(f"{place}: {kind}: {text}\n" for place, kind, text in _all(translation) if kind in kinds)
    )


def write(text: bytes, command: Command) -> None:
    """Like the Fortran compiler, this adds to a file."""
    if not text:
        return
    stream = {"stderr": sys.stderr, "stdout": sys.stdout, "-": sys.stdout}.get(destination := _destination(command))
    if stream:
        stream.write(os.fsdecode(text))
        stream.flush()
    else:
        with open(destination, "ab") as file:
            file.write(text)


def _flags(command: Command) -> list[tuple[set[str], str]]:
    """Each one's words and file."""
    flags = (flag.name.partition("=") for flag in command.flags if flag.name.startswith("-fopt-info"))
    return [(set(words.split("-")[3:]), file or "stderr") for words, _, file in flags]


def _destination(command: Command) -> str:
    """As in GCC, the first flag settles it, and a later one that names another is ignored."""
    return next((file for _, file in _flags(command)), "stderr")


def _kinds(command: Command) -> frozenset[str]:
    kinds: frozenset[str] = frozenset()
    for words, file in _flags(command):
        if file == _destination(command) and (words & {"omp", "optall"} or not words & _OTHER_GROUPS):
            kinds |= _KINDS if "all" in words else _KINDS & words or {"optimized"}
    return kinds


def _all(translation: Translation) -> Iterator[tuple[object, str, str]]:
    from fortlift.driver.offload.planning import summary  # which a source without loops never loads

    loops = {loop.symbol: loop for loop in translation.loops}
    for placement in translation.placements:
        place = placement.position
        if not (call := placement.fused_call or placement.call):
            yield place, "missed", f"kept on the CPU: {placement.reason}"
            continue
        loop = loops[call.symbol]
        device, leader = _DEVICES[loop.graphs.options.target], loop.program.position
        if place != leader:
            yield place, "optimized", f"runs on {device}, in one launch with {leader.seen_from(place)}"
            continue
        yield place, "optimized", f"runs on {device}: {summary(loop)}"
        if doubted := dict.fromkeys(doubt.write.access.array.shown for doubt in loop.program.doubts):
            yield place, "note", f"each run first checks that no two iterations meet in {', '.join(doubted)}"
