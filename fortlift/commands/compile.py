"""`fortlift compile`: prints one level of the compiler, or writes every generated file with a Makefile."""

import os
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from fortlift.driver.command_line import relocated
from fortlift.driver.folder import write_folder
from fortlift.driver.libraries import Support
from fortlift.driver.options import UsageError, choice, take
from fortlift.driver.pipeline import level_text
from fortlift.driver.program import Workshop, translate_program
from fortlift.driver.request import names_a_model, read_request

OWN_OPTIONS = (choice("--emit", ["host", "tensor", "plan", "hlaie"], "print this level"),)


def main(words: Sequence[str]) -> int:
    own, others = take(OWN_OPTIONS, words)
    if names_a_model(others):
        from fortlift.commands import models

        return models.compile(others, own.get("emit"))
    request = read_request(others, takes_output=True)
    command, options = request.command, request.options
    if not own and not command.output:
        raise UsageError("compile needs -o DIR or --emit LEVEL")
    with tempfile.TemporaryDirectory(prefix="fortlift-") as scratch:
        workshop = Workshop(relocated(command), Path(scratch), Path(scratch), Support())
        translations, _ = translate_program(request.texts, command, options, workshop, workshop.check_syntax)
    level = level_text(own["emit"], translations) if own else ""
    if command.output:
        files = {name: content for each in translations for name, content in each.files.items()}
        write_folder(Path(command.output), files, [each.unit for each in translations], options, workshop.command)
    sys.stdout.buffer.write(os.fsencode(level))
    return 0
