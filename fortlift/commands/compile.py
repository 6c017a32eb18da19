"""`fortlift compile`: prints one level of the compiler, or writes every generated file with a Makefile."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

from fortlift.driver.folder import write_folder
from fortlift.driver.levels import level_of_sources
from fortlift.driver.options import UsageError, choice, take
from fortlift.driver.program import translate_program, workshop_for
from fortlift.driver.request import names_a_model, read_request

OWN_OPTIONS = (choice("--emit", ["host", "nest", "tensor", "plan", "loops", "hlaie"], "print this level"),)


def main(words: Sequence[str]) -> int:
    own, others = take(OWN_OPTIONS, words)
    if names_a_model(others):
        from fortlift.commands import models

        return models.compile(others, own.get("emit"))
    request = read_request(others, takes_output=True)
    command, options = request.command, request.options
    if not own and not command.output:
        raise UsageError("compile needs -o DIR or --emit LEVEL")
    with workshop_for(command, options) as workshop:
        # Only a real object can tell which members of a library the program takes.
        finish = workshop.compile if command.output and command.links_more else workshop.check_syntax
        translations, objects = translate_program(request, workshop, finish)
        level = level_of_sources(own["emit"], translations) if own else ""
        if command.output:
            device_code = workshop.device_code(objects, translations) or ()
            generated = [*(each.generated for each in translations), *device_code]
            write_folder(
                Path(command.output), generated, options, workshop.command, {each.target for each in device_code}
            )
    sys.stdout.buffer.write(os.fsencode(level))
    return 0
