"""`fortlift explain`."""

import json
import os
import shutil
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from fortlift.commands.models import read_model_request
from fortlift.diagnostics import FortliftError
from fortlift.driver.models.file import ModelFile
from fortlift.driver.objects import show_remarks
from fortlift.driver.options import Option, Options, UsageError, read_lines, take
from fortlift.driver.outputs import replacing
from fortlift.driver.program import translate_program, workshop_for
from fortlift.driver.request import names_a_model, read_request
from fortlift.driver.units import require_offload
from fortlift.explain.account import explain
from fortlift.explain.data import as_data
from fortlift.explain.explanation import Explanation
from fortlift.explain.model import explain_model
from fortlift.explain.terminal import Screen, as_text
from fortlift.progress import step
from fortlift.report import read_report

OWN_OPTIONS = (
    Option("--json", None, "print JSON in place of text"),
    Option("--html", "OUT", "also write a page with pictures and the generated code"),
    Option("--report", "REPORT.json", "use the sizes, chains and counters of that run", Path),
    Option("--line", "N[,N...]", "only the loops that hold these lines", read_lines),
)


def main(words: Sequence[str]) -> int:
    own, others = take(OWN_OPTIONS, words)
    if "html" in own:
        _check_destination(own["html"])
    report = read_report(own["report"]) if "report" in own else None
    if names_a_model(others):
        if report:
            raise UsageError(
                "a model's sizes are fixed, so it needs no --report; `fortlift profile` shows its counters"
            )
        path, options = read_model_request(others)
        _show(_explain_model(Path(path), options), [path], own)
        return 0
    request = read_request(others)
    with workshop_for(request.command, request.options) as workshop:
        translations, _ = translate_program(request, workshop, workshop.check_syntax, quiet=True)
    loops = explain(translations, request.options, report=report)
    explained = {line.position for loop in loops for line in loop.lines if not line.is_inlined}
    show_remarks(remark for each in translations for remark in each.remarks if remark.position not in explained)
    _show(loops, [text.file.path for text in request.texts], own)
    for translation in translations:
        require_offload(translation, request.options)
    return 0


def _explain_model(path: Path, options: Options) -> list[Explanation]:
    file = ModelFile(path)
    with step(f"compiling {path}"):
        return explain_model(file.lifted, file.optimized(options), options)


def _show(loops: Sequence[Explanation], files: Sequence[str], own: Mapping[str, Any]) -> None:
    if "line" in own:
        loops = _holding(frozenset(own["line"]), loops)
    if "html" in own:
        from fortlift.explain.page import as_page  # with Pygments, which the other forms do not need

        with replacing(Path(own["html"])) as draft:
            draft.write_text(as_page(loops, ", ".join(Path(file).name for file in files)), encoding="utf-8")
    text = json.dumps(as_data(loops), indent=2) + "\n" if "json" in own else as_text(loops, _screen())
    sys.stdout.buffer.write(text.encode(sys.stdout.encoding, "replace"))


def _holding(lines: frozenset[int], loops: Sequence[Explanation]) -> list[Explanation]:
    held = {loop.position: lines & {line.position.line for line in loop.lines if not line.is_inlined} for loop in loops}
    if missing := lines.difference(*held.values()):
        starts = ", ".join(str(loop.position.line) for loop in loops)
        others = f"; they are at {starts}" if loops else ""
        raise FortliftError(f"no loop of a target region holds line {min(missing)}{others}")
    return [loop for loop in loops if held[loop.position]]


def _screen() -> Screen:
    if not sys.stdout.isatty():
        return Screen()
    is_plain = os.environ.get("NO_COLOR") or os.environ.get("TERM", "dumb") == "dumb"
    return Screen(shutil.get_terminal_size().columns, colour=not is_plain)


def _check_destination(name: str) -> None:
    """`--html a.f90 b.f90` is an easy slip, and must not cost a.f90."""
    if not name or name.startswith("-"):
        raise UsageError(f"--html needs the name of the page to write, not '{name}'")
    path = Path(name)
    if path.is_file() and path.suffix.lower() not in (".html", ".htm"):
        with path.open("rb") as file:
            if file.read(1) not in (b"<", b""):
                raise UsageError(f"--html would overwrite {name}, which is no page; give it the name of one to write")
